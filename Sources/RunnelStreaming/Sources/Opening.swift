import RunnelCore

/// The start of a stream's reply, checked against what was asked for.
struct Opening: Sendable {
    enum Content {
        /// Events or lines.
        case stream
        /// Lines in place of events.
        case lines
        /// One JSON answer in place of events, as an MCP server may send.
        case json
        /// The server has nothing to send, and is not to be asked again.
        case none
    }

    let head: ResponseHead
    let body: ResponseBody
    let content: Content

    init(_ request: Request, by client: Client, expectsEvents: Bool, acceptsLines: Bool = false) async throws {
        var request = request
        request.call.purpose = .stream
        var response = try await client.sendUnchecked(request).successful(for: request)
        let isOther = ![MediaType.eventStream, "text/html"].contains(response.head.headers.contentType ?? .eventStream)
        if acceptsLines, isOther, response.head.status != .noContent {
            content = .lines
        } else {
            content = try await Self.content(of: &response, to: request, expectsEvents: expectsEvents)
        }
        head = response.head
        body = response.body
    }

    private static func content(of response: inout Response, to request: Request, expectsEvents: Bool) async throws
        -> Content
    {
        if response.head.status == .noContent { return .none }
        guard expectsEvents else { return .stream }
        // That is how an MCP server acknowledges a notification.
        if response.head.status == 202, request.method != .get, try await isEmpty(&response) { return .none }

        guard let type = response.head.headers.contentType, !type.essence.isEmpty, type != .eventStream else {
            return .stream
        }
        let acceptsJSON = request.headers.list(.accept).contains { MediaType($0) == .json }
        if request.method != .get, acceptsJSON, type == .json || type.essence.hasSuffix("+json") { return .json }
        let start = try await response.errorBody(for: request)
        throw StreamError.wrongContent(
            "The reply from \(response.head.target.peer) is \(String(excerptOf: type.essence.utf8)), not text/event-stream.",
            type: type, start: start.isEmpty ? nil : String(excerptOf: start, limit: 1024))
    }

    /// May wait for the body's first chunk, which it puts back. An event stream is not waited for, since it may be quiet.
    private static func isEmpty(_ response: inout Response) async throws -> Bool {
        if response.head.headers.contentLength == 0 { return true }
        if response.head.headers.contentType == .eventStream { return false }
        let start = await response.peek(past: 0)
        try start.end?.get()
        return start.bytes.isEmpty
    }
}
