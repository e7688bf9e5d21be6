/// A reply that said no.
public struct ServerFailure: Sendable, CustomStringConvertible {
    /// The status, the headers and the URL that answered.
    public let head: ResponseHead
    /// The start of the body, up to ``RequestOptions/maxErrorBodySize``.
    public let body: Data

    /// What a status that looks harmless means here, to follow it in the sentence.
    package var remark: String = ""

    /// Makes a failure, as a validator or a stub does.
    public init(head: ResponseHead, body: Data = Data()) {
        self.head = head
        self.body = body
    }

    /// The status code.
    public var status: HTTPStatus { head.status }
    /// The reply's headers.
    public var headers: Headers { head.headers }

    /// Decodes the body as the API's own error type.
    public func decode<Value: Decodable>(as type: Value.Type, coding: JSONCoding? = nil) throws -> Value {
        try (coding ?? head.coding).decode(type, from: body)
    }

    /// A sentence with the host, the status and any wait that was asked for, then the start of the body.
    public var description: String { excerpt(limit: 200).map { "\(reason) \($0)" } ?? reason }

    /// The start of the body without the request's secrets; `nil` if it would add nothing.
    package func excerpt(limit: Int) -> String? {
        guard !body.isEmpty, head.signInPage == nil else { return nil }
        return String(excerptOf: head.sent?.request.hidingSecrets(in: body) ?? body, limit: limit)
    }

    package var reason: String {
        if let page = head.signInPage {
            return
                "The request may not have been taken: it was redirected to what looks like a sign-in page\(page.titled) at \(head.target)."
        }
        if status == 407, let proxy = head.metrics.proxy {
            return "The proxy \(proxy) answered \(status) for \(head.target.peer)."
        }
        let wait = head.retryAfter.map { ", and asks for a wait of \($0.asText)" } ?? ""
        let move = head.location.map { ", which points to \(String(excerptOf: $0.description.utf8))" } ?? remark
        let early = head.metrics.precedesEndOfRequest && head.location != nil ? ", before it had the whole body" : ""
        return "The reply from \(head.target.peer) was \(status)\(move)\(early)\(wait)."
    }
}

extension ResponseHead {
    /// Where a redirect points.
    package var location: Target? {
        guard (300..<400).contains(status.code), let field = headers.first(where: { $0.name == .location }) else {
            return nil
        }
        return target.resolving(field.bytes, acceptsWebSocket: true) ?? Target(field.value)
    }
}

extension Response {
    /// How long the body of a failed reply is waited for. The status is the news; a stalled body must not hide it.
    private static let errorBodyTimeout: Duration = .seconds(2)

    /// The error for this reply, with as much of its body as arrives promptly.
    package func failure(for request: Request) async throws -> HTTPError {
        .server(ServerFailure(head: head, body: try await errorBody(for: request)))
    }

    package func errorBody(for request: Request) async throws -> Data {
        let start = await withTaskGroup(of: Data.self) { group in
            group.addTask { await body.collectIgnoringErrors(upTo: request.options.errorBodyLimit) }
            group.addTask {
                try? await Task.sleep(for: Self.errorBodyTimeout)
                return Data()
            }
            var bytes = Data()
            for await piece in group {
                bytes += piece
                group.cancelAll()
            }
            return bytes
        }
        try Task.checkCancellation()
        return start
    }

    /// This response if it is a success; otherwise its ``HTTPError/server(_:)`` is thrown.
    package func successful(for request: Request) async throws -> Response {
        guard head.isAccepted else { throw try await failure(for: request) }
        // A download places such a part by itself.
        guard head.status != .partialContent || request.headers.contains(.range) || request.call.purpose == .transfer
        else {
            throw HTTPError.protocolViolation(
                "\(head.target.peer) sent 206 Partial Content, but no range was requested.")
        }
        return self
    }
}
