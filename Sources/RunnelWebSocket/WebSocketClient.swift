import RunnelCore

/// What app code depends on to use WebSockets.
public protocol WebSocketClient: Sendable {
    /// The clock for the waits between connections.
    var clock: any Clock<Duration> { get }

    /// Makes one handshake. Prefer `withWebSocket`, which also closes. A refusal is `HTTPError.server`.
    func openWebSocket(_ request: Request, options: WebSocketOptions) async throws -> any WebSocket
}

extension WebSocketClient {
    /// The system's clock.
    public var clock: any Clock<Duration> { ContinuousClock() }

    /// Opens a URL, or a path under the base URL, for the length of `body`, and then makes the close handshake.
    public func withWebSocket<Result>(
        _ url: String, options: WebSocketOptions = WebSocketOptions(), isolation: isolated (any Actor)? = #isolation,
        _ body: (any WebSocket) async throws -> Result
    ) async throws -> Result {
        try await withWebSocket(.get(url), options: options, body)
    }

    /// Opens a WebSocket for the length of `body`, and then makes the close handshake.
    public func withWebSocket<Result>(
        _ request: Request, options: WebSocketOptions = WebSocketOptions(),
        isolation: isolated (any Actor)? = #isolation,
        _ body: (any WebSocket) async throws -> Result
    ) async throws -> Result {
        try await connect(request, options: options, reconnects: false, body)
    }

    /// Runs `onConnect` and then `body` for one connection after another, since messages may be missed between two.
    ///
    /// It connects again after a failure of the connection, and after any close but one with 1000. It returns when
    /// `body` returns by itself, and throws what else `body` throws.
    public func withReconnectingWebSocket(
        _ request: Request, options: WebSocketOptions = WebSocketOptions(),
        isolation: isolated (any Actor)? = #isolation,
        onConnect: (any WebSocket) async throws -> Void = { _ in }, _ body: (any WebSocket) async throws -> Void
    ) async throws {
        try await connect(request, options: options, reconnects: true) { socket in
            try await onConnect(socket)
            try await body(socket)
        }
    }

    private func connect<Result>(
        _ request: Request, options: WebSocketOptions, reconnects: Bool, isolation: isolated (any Actor)? = #isolation,
        _ body: (any WebSocket) async throws -> Result
    ) async throws -> Result {
        var request = request
        var call = Call(
            connecting: &request, reconnects: reconnects, policy: options.retry, fallback: options.defaultRetry,
            clock: clock)
        while true {
            var socket: WatchedSocket?
            do {
                let opened: WatchedSocket = WatchedSocket(try await openWebSocket(request, options: options))
                socket = opened
                call.recordOpen()
                let result: Result = try await body(opened)
                if reconnects, opened.sawEnd, let closeFrame = opened.closeFrame, closeFrame.code != 1000 {
                    throw WebSocketError(closeFrame)
                }
                try await opened.closeUncancelled()
                return result
            } catch {
                try? await socket?.closeUncancelled()
                if socket?.hasGivenMessage == true { call.recordProgress() }
                guard let cause = socket == nil ? error : socket?.causeToReconnect(after: error),
                    call.allowsRetry(after: cause, sending: request)
                else { throw error }
                try await call.waitToRetry(after: cause, sending: request) { [options] in options.onWait?($0, error) }
            }
        }
    }
}

/// A socket, and what its user has seen of it.
private final class WatchedSocket: WebSocket, BufferingWebSocket {
    private struct Seen {
        var message: Bool = false
        var end: Bool = false
        var failure: Bool = false
    }

    private let base: any WebSocket
    private let seen: Locked<Seen> = Locked(Seen())

    private let buffering: (any BufferingWebSocket)?

    init(_ base: any WebSocket) { (self.base, buffering) = (base, base as? any BufferingWebSocket) }

    var subprotocol: String? { base.subprotocol }
    var closeFrame: CloseFrame? { base.closeFrame }
    var hasWaitingMessage: Bool { buffering?.hasWaitingMessage ?? false }
    var sawEnd: Bool { seen.current.end }

    func send(_ message: WebSocketMessage) async throws { try await watching { try await base.send(message) } }

    func receive() async throws -> WebSocketMessage? {
        let message: WebSocketMessage? = try await watching(base.receive)
        seen.withLock { if message == nil { $0.end = true } else { $0.message = true } }
        return message
    }

    var hasGivenMessage: Bool { seen.current.message || buffering?.hasGivenMessage == true }

    func takeWaitingMessage() -> WebSocketMessage? { buffering?.takeWaitingMessage() }

    func close(_ closeFrame: CloseFrame) async throws { try await base.close(closeFrame) }

    /// The handshake has its own deadline, and is owed to the peer even when the task has been cancelled.
    func closeUncancelled() async throws { try await Task { [base] in try await base.close() }.value }

    /// `nil` if the error is the app's own, or if the server has said that it is done.
    func causeToReconnect(after error: any Error) -> (any Error)? {
        guard seen.current.failure || sawEnd, closeFrame?.code != 1000 else { return nil }
        let lost: HTTPError = .connectionLost("\(error)")
        guard case .transport(let failure) = error as? HTTPError else { return error is WebSocketError ? lost : nil }
        return failure.kind == .protocolViolation ? lost : error
    }

    private func watching<Value>(_ work: () async throws -> Value) async throws -> Value {
        do {
            return try await work()
        } catch {
            seen.withLock { $0.failure = true }
            throw error
        }
    }
}

/// A socket that can say whether `receive` would return at once, so that output can be flushed only before a wait.
package protocol BufferingWebSocket: AnyObject, Sendable {
    var hasGivenMessage: Bool { get }
    var hasWaitingMessage: Bool { get }

    func takeWaitingMessage() -> WebSocketMessage?
}
