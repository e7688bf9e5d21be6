// The usual methods, for the call site: `try await api.send(.get("/items/7"))`.

extension Endpoint where Output: Decodable & Sendable {
    /// A `GET` whose reply is decoded.
    public static func get(
        _ path: String, query: QueryItems = [:], headers: Headers = [:], coding: JSONCoding? = nil
    ) -> Endpoint {
        Endpoint(method: .get, path: path, query: query, headers: headers, coding: coding)
    }

    /// A `POST` whose reply is decoded.
    public static func post(
        _ path: String, query: QueryItems = [:], headers: Headers = [:], body: RequestBody? = nil,
        coding: JSONCoding? = nil
    ) -> Endpoint {
        Endpoint(method: .post, path: path, query: query, headers: headers, body: body, coding: coding)
    }

    /// A `PUT` whose reply is decoded.
    public static func put(
        _ path: String, query: QueryItems = [:], headers: Headers = [:], body: RequestBody? = nil,
        coding: JSONCoding? = nil
    ) -> Endpoint {
        Endpoint(method: .put, path: path, query: query, headers: headers, body: body, coding: coding)
    }

    /// A `PATCH` whose reply is decoded.
    public static func patch(
        _ path: String, query: QueryItems = [:], headers: Headers = [:], body: RequestBody? = nil,
        coding: JSONCoding? = nil
    ) -> Endpoint {
        Endpoint(method: .patch, path: path, query: query, headers: headers, body: body, coding: coding)
    }

    /// A `DELETE` whose reply is decoded.
    public static func delete(
        _ path: String, query: QueryItems = [:], headers: Headers = [:], body: RequestBody? = nil,
        coding: JSONCoding? = nil
    ) -> Endpoint {
        Endpoint(method: .delete, path: path, query: query, headers: headers, body: body, coding: coding)
    }
}

extension Endpoint where Output == Void {
    /// A `GET` whose reply has nothing to read.
    public static func get(_ path: String, query: QueryItems = [:], headers: Headers = [:]) -> Endpoint {
        Endpoint(method: .get, path: path, query: query, headers: headers)
    }

    /// A `POST` whose reply has nothing to read.
    public static func post(_ path: String, query: QueryItems = [:], headers: Headers = [:], body: RequestBody? = nil)
        -> Endpoint
    {
        Endpoint(method: .post, path: path, query: query, headers: headers, body: body)
    }

    /// A `PUT` whose reply has nothing to read.
    public static func put(_ path: String, query: QueryItems = [:], headers: Headers = [:], body: RequestBody? = nil)
        -> Endpoint
    {
        Endpoint(method: .put, path: path, query: query, headers: headers, body: body)
    }

    /// A `PATCH` whose reply has nothing to read.
    public static func patch(_ path: String, query: QueryItems = [:], headers: Headers = [:], body: RequestBody? = nil)
        -> Endpoint
    {
        Endpoint(method: .patch, path: path, query: query, headers: headers, body: body)
    }

    /// A `DELETE` whose reply has nothing to read.
    public static func delete(_ path: String, query: QueryItems = [:], headers: Headers = [:], body: RequestBody? = nil)
        -> Endpoint
    {
        Endpoint(method: .delete, path: path, query: query, headers: headers, body: body)
    }

    /// A `HEAD` that only checks the status.
    public static func head(_ path: String, query: QueryItems = [:], headers: Headers = [:]) -> Endpoint {
        Endpoint(method: .head, path: path, query: query, headers: headers)
    }
}
