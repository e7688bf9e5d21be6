import RunnelCore
import RunnelEngine

/// An HTTP/1.1 connection, which carries one request at a time.
final class HTTP1Link: Link, ConnectionHandler {
    /// A body up to this size is written with its head, and taken as sent. A larger one is followed until it is acknowledged.
    static let smallBodyLimit: Int = 16 << 10
    private static let pieceSize: Int = 256 << 10
    private static let pollInterval: Duration = .milliseconds(10)

    /// A large body on its way.
    private struct Upload {
        let body: Payload
        var handedCount: Int = 0
        var takenCount: Int = 0
    }

    private(set) var isOpen: Bool = true

    private let connection: any BareConnection
    private let stopwatch: Stopwatch
    private let peer: String
    private let parser: ReplyParser
    private var receiver: (any ReplyReceiver)?
    private var opening: [UInt8] = []
    private var upload: Upload?
    private var head: SharedHead?
    private var hasHadReply: Bool = false
    private var isPolling: Bool = false
    /// Whether the server has sent more than a reply, or has closed, so that no other request may follow.
    private var isSpoilt: Bool = false

    init(_ connection: any BareConnection, for request: Request, stopwatch: Stopwatch) {
        self.connection = connection
        self.stopwatch = stopwatch
        peer = request.target.peer
        parser = ReplyParser(for: request)
        connection.start(with: self)
    }

    var acceptsRequest: Bool { isOpen && receiver == nil }
    var workingSet: [AnyObject]? { receiver?.workingSet.map { [self, parser] + $0 } }

    func send(_ request: PreparedRequest, body: Payload?, for receiver: any ReplyReceiver) {
        guard isOpen else { return receiver.replyDidFail(with: loss) }
        self.receiver = receiver
        parser.startNextReply(isForHEAD: request.isHEAD)
        opening = body.map(request.http1Opening) ?? request.http1Opening
        guard let body = body ?? request.body else { return }
        guard body.length > Self.smallBodyLimit else { return receiver.didSend(body.length) }
        upload = Upload(body: body)
        if !isPolling { startPolling() }
    }

    func flush() { connection.flush() }

    func cancel(for receiver: any ReplyReceiver) { close() }

    func close() {
        isOpen = false
        receiver = nil
        upload = nil
        connection.close()
    }

    // MARK: The connection's events

    func takeOutput() -> [UInt8] {
        guard opening.isEmpty else {
            defer { opening = [] }
            return opening
        }
        guard let upload else { return [] }
        let piece = upload.body.piece(at: upload.handedCount, limit: Self.pieceSize)
        self.upload?.handedCount += piece.count
        return Array(piece)
    }

    func receive(_ bytes: UnsafeRawBufferPointer, age: Duration) {
        guard let receiver, !parser.hasEnded else { return spoil() }
        let time = stopwatch.elapsed - age
        var input = bytes[...]
        do {
            while isOpen, let event = try parser.next(from: &input) {
                switch event {
                case .head(let isRepeat):
                    receiver.receive(sharedHead(isRepeat: isRepeat), at: time)
                case .body(let piece):
                    receiver.receive(piece, at: time)
                case .end:
                    if !input.isEmpty { isSpoilt = true }
                    return endReply(at: time)
                }
            }
        } catch {
            fail(with: error)
        }
    }

    func inputDidEnd(with error: (any Error)?) {
        guard receiver != nil, !parser.hasEnded else { return spoil() }
        isSpoilt = true
        do {
            if let error { throw error }
            try parser.finish()
            endReply(at: stopwatch.elapsed)
        } catch let error as HTTPError where hasHadReply && !parser.hasBegun {
            fail(with: error.asStaleConnection)
        } catch {
            fail(with: error)
        }
    }

    // MARK: A reply

    private var loss: HTTPError { .connectionLost("The connection to \(peer) was lost before a reply.") }

    private func sharedHead(isRepeat: Bool) -> SharedHead {
        let shared = (isRepeat ? head : nil) ?? SharedHead(parser.head)
        head = shared
        guard upload != nil else { return shared }
        // A reply to the whole body acknowledges its last byte.
        noteDelivery()
        return upload == nil ? shared : shared.precedingEndOfRequest
    }

    /// A success that has come early counts only if the server goes on to take the rest, which polling finds out.
    private func endReply(at time: Duration) {
        guard upload == nil || !parser.head.status.isSuccess, let receiver = receiver.moveOut() else { return }
        hasHadReply = true
        if isSpoilt || upload != nil || !parser.allowsAnother || !opening.isEmpty { close() }
        receiver.replyDidEnd(at: time)
    }

    private func spoil() {
        isSpoilt = true
        if receiver == nil { close() }
    }

    private func fail(with error: any Error) {
        let receiver = receiver
        close()
        receiver?.replyDidFail(with: error)
    }

    // MARK: A large body

    /// No event says that the kernel has delivered bytes.
    private func startPolling() {
        isPolling = true
        connection.poll(every: Self.pollInterval) { [self] in
            let isDead = noteDelivery()
            if receiver != nil, parser.hasEnded { concludeEarlySuccess(isDead: isDead) }
            isPolling = upload != nil
            return isPolling
        }
    }

    /// Returns whether no more can be delivered.
    @discardableResult
    private func noteDelivery() -> Bool {
        guard let upload else { return false }
        let delivery = connection.delivery
        let takenCount = max(upload.takenCount, upload.handedCount - delivery.waitingCount)
        if takenCount > upload.takenCount { receiver?.didSend(takenCount - upload.takenCount) }
        self.upload?.takenCount = takenCount
        if takenCount == upload.body.length { self.upload = nil }
        return delivery.isDead
    }

    private func concludeEarlySuccess(isDead: Bool) {
        guard let upload else {
            endReply(at: stopwatch.elapsed)
            return flush()
        }
        guard isDead else { return }
        fail(
            with: HTTPError.bodyNotTaken(
                by: peer, answering: parser.head.status, taken: Int64(upload.takenCount), of: Int64(upload.body.length))
        )
    }
}
