extension Request {
    /// Sends this request, and decodes the reply as JSON.
    ///
    /// ```swift
    /// let user = try await Request.get("https://example.com/users/1").fetch(User.self)
    /// ```
    ///
    /// - Parameters:
    ///   - type: The type to decode.
    ///   - coding: The JSON decoder's settings. By default they are the client's.
    ///   - client: The client that sends the request.
    /// - Returns: The decoded body.
    /// - Throws: `HTTPError` if the request fails, the status is not 2xx, or the body does not decode.
    public func fetch<Value: Decodable & Sendable>(
        _ type: Value.Type, coding: JSONCoding? = nil, using client: any HTTPClient = Client.shared
    ) async throws -> Value {
        try await client.send(Endpoint(self, coding: coding))
    }

    /// Sends this request, and lets `type` make itself from a 2xx reply.
    @_disfavoredOverload
    public func fetch<Value: ResponseDecodable>(_ type: Value.Type, using client: any HTTPClient = Client.shared)
        async throws -> Value
    {
        try await client.send(Endpoint(self))
    }

    /// Sends this request and collects its reply, whatever the status.
    public func response(using client: Client = .shared) async throws -> RawResponse {
        try await client.response(for: self)
    }
}
