import Foundation
import RunnelCore
import RunnelWebSocket

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// A `WebSocketClient` over `URLSessionWebSocketTask`, for Apple platforms. Its handshake passes no middleware, and the
/// system decides on compression.
///
/// On Linux it needs a libcurl that was built with WebSockets, and says so otherwise; use `Client` there.
public struct URLSessionWebSocketClient: WebSocketClient {
    /// The JSON encoder and decoder for its sockets. A call's own `coding:` wins.
    public var coding: JSONCoding = .standard

    private let session: URLSession
    private let settings: Client

    /// Makes a client over `session`, with a base URL and default headers.
    public init(session: URLSession = .shared, baseURL: URL? = nil, headers: Headers = [:]) {
        self.session = session
        settings = Client(baseURL: baseURL, headers: headers, transport: URLSessionTransport(session: session))
    }

    /// Makes one handshake.
    public func openWebSocket(_ request: Request, options: WebSocketOptions) async throws -> any WebSocket {
        var request = settings.located(request, for: .upgrade)
        request.target = request.target.overHTTP
        request = try settings.prepared(request)
        if !options.subprotocols.isEmpty {
            request.headers[.webSocketProtocol] = options.subprotocols.joined(separator: ", ")
        }
        request.target.scheme = request.target.scheme == "https" ? "wss" : "ws"
        let task = session.webSocketTask(with: try await SessionRequest(request).request)
        task.maximumMessageSize = options.maxMessageSize
        let socket = SessionWebSocket(task, options: options, target: request.target, coding: coding)
        try await socket.open(within: request.options.connectLimit)
        return socket
    }
}

private final class SessionWebSocket: WebSocket {
    let coding: JSONCoding

    private let task: URLSessionWebSocketTask
    private let options: WebSocketOptions
    private let target: Target
    private let pinger: Locked<Task<Void, Never>?> = Locked(nil)

    init(_ task: URLSessionWebSocketTask, options: WebSocketOptions, target: Target, coding: JSONCoding) {
        self.task = task
        self.options = options
        self.target = target
        self.coding = coding
    }

    deinit {
        pinger.current?.cancel()
        if task.state == .running { task.cancel() }
    }

    var subprotocol: String? {
        (task.response as? HTTPURLResponse)?.value(forHTTPHeaderField: HeaderName.webSocketProtocol.description)
    }

    var closeFrame: CloseFrame? {
        guard task.closeCode != .invalid, task.closeCode != .abnormalClosure else { return nil }
        return CloseFrame(
            code: task.closeCode == .noStatusReceived ? nil : task.closeCode.rawValue,
            reason: String(utf8: task.closeReason ?? Data()))
    }

    /// A task does not say when it is open without a delegate, so its response is watched for.
    func open(within limit: Duration) async throws {
        task.resume()
        let stopwatch = Stopwatch()
        while task.response == nil, task.error == nil, task.state != .completed {
            guard stopwatch.elapsed < limit else {
                throw HTTPError.transport(
                    TransportFailure(
                        .timeout, "Could not connect to \(target.peer) within \(limit.asText).",
                        cause: .connectTimeout))
            }
            try await stopwatch.sleep(for: .milliseconds(5))
        }
        guard (task.response as? HTTPURLResponse)?.statusCode == 101 else {
            throw failure(task.error ?? URLError(.badServerResponse))
        }
        guard options.pingInterval < .never else { return }
        pinger.replace(with: Task { [task, options] in await Self.keepAlive(task, options: options) })
    }

    func send(_ message: WebSocketMessage) async throws {
        do {
            switch message {
            case .text(let text): try await task.send(.string(text))
            case .binary(let data): try await task.send(.data(data))
            }
        } catch {
            throw failure(error)
        }
    }

    /// A task's `receive` cannot be cancelled alone, so cancelling ends the connection.
    func receive() async throws -> WebSocketMessage? {
        do {
            let message = try await withTaskCancellationHandler {
                try await task.receive()
            } onCancel: {
                task.cancel(with: .goingAway, reason: nil)
            }
            if case .string(let text) = message { return .text(text) }
            guard case .data(let data) = message else { throw URLError(.cannotParseResponse) }
            return .binary(data)
        } catch {
            try Task.checkCancellation()
            guard closeFrame?.isNormal == true else { throw failure(error) }
            return nil
        }
    }

    func close(_ closeFrame: CloseFrame) {
        pinger.current?.cancel()
        task.cancel(
            with: closeFrame.code.flatMap { URLSessionWebSocketTask.CloseCode(rawValue: $0) } ?? .normalClosure,
            reason: Data(closeFrame.reason.utf8))
    }

    private static func keepAlive(_ task: URLSessionWebSocketTask, options: WebSocketOptions) async {
        while (try? await Stopwatch().sleep(for: options.pingInterval)) != nil {
            let isAnswered = Condition(false)
            task.sendPing { _ in isAnswered.update { $0 = true } }
            let answer: Void? = try? await withTimeLimit(
                options.pingTimeout, on: ContinuousClock(), timeout: { CancellationError() }
            ) { try await isAnswered.wait { $0 } }
            if answer == nil, !Task.isCancelled { return task.cancel() }
        }
    }

    private func failure(_ error: any Error) -> any Error {
        if let closeFrame { return WebSocketError(closeFrame) }
        if let status = (task.response as? HTTPURLResponse)?.statusCode, status != 101 {
            var head = ResponseHead(status: HTTPStatus(status))
            head.target = target
            return HTTPError.server(ServerFailure(head: head))
        }
        guard (error as NSError).code != NSURLErrorUnsupportedURL else {
            return HTTPError.unsupported(
                "This system's URLSession has no WebSockets; on Linux, use a Client over CurlTransport.")
        }
        return HTTPError.transport(TransportFailure(error, peer: target.peer))
    }
}
