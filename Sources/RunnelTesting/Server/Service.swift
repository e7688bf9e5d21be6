import RunnelCore
import RunnelEngine

/// What the server does with a request whose head has arrived.
package enum Handling {
    /// Replies at once, and never reads the body.
    case refuse(Reply)
    /// Passes on the body in pieces, and then replies. If `take` throws, the connection is dropped.
    case read(take: (Data) throws -> Void, reply: (RecordedRequest) -> Reply)
    /// Replies at once, and then passes on the body.
    case acceptEarly(Reply, take: (Data) throws -> Void)
}

/// The threads behind a ``LoopbackServer``. They do not hold the server itself, so releasing it can stop them.
final class Service: Sendable {
    struct Log {
        var requests: [RecordedRequest] = []
        var sockets: [Int: Socket] = [:]
        var requestCount: Int = 0
        var connectionCount: Int = 0
        var bodyBytesSent: Int = 0
        /// `nil` once stopped.
        var listener: Socket?
    }

    let log: Locked<Log>

    private let bodyLimit: Int
    private let requestLimit: Int
    private let handle: @Sendable (RecordedRequest) -> Handling

    init(listener: Socket, bodyLimit: Int, requestLimit: Int, handle: @escaping @Sendable (RecordedRequest) -> Handling)
    {
        log = Locked(Log(listener: listener))
        self.bodyLimit = bodyLimit
        self.requestLimit = requestLimit
        self.handle = handle
    }

    func run() {
        while let listener = log.withLock({ $0.listener }) {
            guard let socket = listener.nextConnection() else { continue }
            let number = log.withLock { log in
                if log.listener == nil { socket.interrupt() }
                log.sockets[log.connectionCount] = socket
                log.connectionCount += 1
                return log.connectionCount - 1
            }
            if !Blocking.startThread({ self.serve(connection: number) }) { log.withLock { $0.sockets[number] = nil } }
        }
    }

    func stop() {
        log.withLock { log in
            log.listener.moveOut()?.interrupt()
            for socket in log.sockets.values { socket.interrupt() }
        }
    }

    private func serve(connection: Int) {
        defer { log.withLock { $0.sockets[connection] = nil } }
        guard let socket = log.withLock({ $0.sockets[connection] }) else { return }
        var reader = RequestReader(socket)
        while (try? answerRequest(from: &reader, on: socket, connection: connection)) != nil {}
    }

    private func answerRequest(from reader: inout RequestReader, on socket: Socket, connection: Int) throws {
        let head = try reader.readHead()
        guard head.words.count == 3 else { throw Socket.Closed() }
        var request = log.withLock { log in
            let request = RecordedRequest(
                index: log.requestCount, connection: connection, method: HTTPMethod(head.words[0]),
                target: head.words[1], headers: head.headers)
            if log.requestCount < requestLimit { log.requests.append(request) }
            log.requestCount += 1
            return request
        }
        switch handle(request) {
        case .refuse(let refusal):
            try play(refusal, for: request, on: socket)
            try socket.idle(until: { false })
        case .acceptEarly(let answer, let take):
            try play(answer, for: request, on: socket)
            try readBody(of: &request, from: &reader, take: take)
        case .read(let take, let reply):
            try readBody(of: &request, from: &reader, take: take)
            let answer = reply(request)
            try play(answer, for: request, on: socket)
            guard let takeOver = answer.takeOver else { return }
            try takeOver(socket, reader.buffer)
            socket.finishWriting()
            throw Socket.Closed()
        }
    }

    private func readBody(
        of request: inout RecordedRequest, from reader: inout RequestReader, take: (Data) throws -> Void
    ) throws {
        let (index, headers) = (request.index, request.headers)
        func change(_ body: (inout RecordedRequest) -> Void) {
            body(&request)
            if index < requestLimit { log.withLock { body(&$0.requests[index]) } }
        }
        try reader.readBody(headers: headers) { piece in
            try take(piece)
            change { request in
                request.body += piece.prefix(max(0, bodyLimit - request.body.count))
                request.bodySize += Int64(piece.count)
            }
        }
        change { $0.isComplete = true }
    }

    private func play(_ reply: Reply, for request: RecordedRequest, on socket: Socket) throws {
        try ReplyWriter(reply, to: socket) { count in self.log.withLock { $0.bodyBytesSent += count } }
            .write(for: request.method)
    }
}
