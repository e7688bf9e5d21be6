import RunnelEngine
import RunnelKit
import TestSupport
import Testing

/// A session is given a server's frames, with no connection.
struct HTTP2SessionTests {
    private final class Receiver: ReplyReceiver {
        var events: [String] = []
        var sentCount: Int = 0
        var failure: TransportFailure?

        func didSend(_ count: Int) { sentCount += count }

        func receive(_ head: SharedHead, at time: Duration) { events.append("\(head.value.status.code)") }

        func receive(_ body: UnsafeRawBufferPointer, at time: Duration) { events.append(String(utf8: body)) }

        func replyDidEnd(at time: Duration) { events.append("end") }

        func replyDidFail(with error: any Error) { failure = error.transport }
    }

    private enum Frame {
        static func make(_ type: UInt8, flags: UInt8 = 0, on id: UInt8, _ payload: [UInt8] = []) -> [UInt8] {
            [0, UInt8(payload.count >> 8), UInt8(payload.count & 255), type, flags, 0, 0, 0, id] + payload
        }

        static func head(_ status: Int, on id: UInt8, _ fields: [(String, String)] = [], ends: Bool = false) -> [UInt8]
        {
            let block = ([(":status", "\(status)")] + fields).flatMap { name, value -> [UInt8] in
                [0, UInt8(name.utf8.count)] + Array(name.utf8) + [UInt8(value.utf8.count)] + Array(value.utf8)
            }
            return make(1, flags: ends ? 5 : 4, on: id, block)
        }

        static func data(_ text: String, on id: UInt8, ends: Bool = true) -> [UInt8] {
            make(0, flags: ends ? 1 : 0, on: id, Array(text.utf8))
        }

        static func reset(_ code: UInt8, on id: UInt8) -> [UInt8] { make(3, on: id, [0, 0, 0, code]) }

        static func goAway(after id: UInt8) -> [UInt8] { make(7, on: 0, [0, 0, 0, id, 0, 0, 0, 0]) }

        /// Opens the connection's window and that of the first stream by 16 MiB.
        static let windows: [UInt8] = [0, 1].flatMap { make(8, on: $0, [1, 0, 0, 0]) }
    }

    private let session: HTTP2Session
    private let request: Request

    init() throws {
        var request = Request.get("https://a.test/", headers: ["Connection": "close"])
        request.options.maxHeadSize = 200
        self.request = request
        session = try HTTP2Session(for: request, stopwatch: Stopwatch())
        feed(Frame.make(4, on: 0, [0, 3, 0, 0, 0, 2]))
    }

    private func send(bodySize: Int? = nil) -> Receiver {
        let receiver = Receiver()
        session.send(
            HTTP2Fields(request), payload: bodySize.map { Payload(repeating: [1, 2, 3], length: $0) }, for: receiver)
        feed([])
        return receiver
    }

    /// Returns what the session sends in answer.
    @discardableResult
    private func feed(_ bytes: [UInt8]) -> [UInt8] {
        bytes.withUnsafeBytes { session.receive($0, age: .zero) }
        return Array(AnyIterator { Optional(session.takeOutput()).flatMap { $0.isEmpty ? nil : $0 } }.joined())
    }

    @Test func repliesInterleaveAndInterimHeadsAndTrailersAreSkipped() {
        let (first, second) = (send(), send())
        feed(
            Frame.head(103, on: 1) + Frame.head(404, on: 3) + Frame.head(200, on: 1)
                + Frame.data("a", on: 1, ends: false))
        feed(Frame.data("b", on: 3) + Frame.make(1, flags: 5, on: 1, [0, 1, 120, 1, 121]))
        #expect(
            first.events == ["200", "a", "end"] && second.events == ["404", "b", "end"] && session.streamLimit == 2)
    }

    @Test func aRequestThatNeverWentOutIsRefusedWhenTheConnectionEnds() {
        let (sent, other, queued) = (send(), send(), send())
        feed(Frame.head(200, on: 1))
        session.end(with: HTTPError.connectionLost("It is gone."))
        #expect(sent.failure?.cause != .refusedStream && other.failure?.cause == .staleConnection)
        #expect(queued.failure?.cause == .refusedStream)
    }

    @Test func aGoAwayRefusesOnlyWhatTheServerHasNotTaken() {
        let (taken, later, queued) = (send(), send(), send())
        feed(Frame.goAway(after: 1))
        #expect(!session.acceptsRequest && !session.isFinished)
        feed(Frame.head(200, on: 1, ends: true))
        #expect(taken.events == ["200", "end"] && session.isFinished && session.failure == nil)
        #expect(
            [later, queued].allSatisfy { $0.failure?.cause == .refusedStream && $0.failure?.mayHaveBeenSent == false })
    }

    private static let resets: [(frames: [[UInt8]], isRefusal: Bool)] = [
        ([Frame.reset(7, on: 1)], true), ([Frame.reset(2, on: 1)], false),
        ([Frame.head(200, on: 1), Frame.reset(7, on: 1)], false),
        ([Frame.head(200, on: 1), Frame.data("half", on: 1, ends: false), Frame.reset(0, on: 1)], false),
    ]

    @Test(arguments: resets)
    func aResetFailsItsOwnStream(frames: [[UInt8]], isRefusal: Bool) {
        let (reset, other) = (send(), send())
        feed(frames.joined() + Frame.head(204, on: 3, ends: true))
        #expect(reset.failure?.kind == .connectionLost && (reset.failure?.cause == .refusedStream) == isRefusal)
        #expect(!reset.events.contains("end") && other.events == ["204", "end"] && session.acceptsRequest)
    }

    /// libnghttp2 1.52 resets the stream for it, and 1.68 ends the whole connection.
    @Test func aBodyThatIsShorterThanItsLengthFails() {
        let short = send()
        feed(Frame.head(200, on: 1, [("content-length", "9")]) + Frame.data("short", on: 1))
        #expect(short.failure != nil && short.failure?.cause != .refusedStream && !short.events.contains("end"))
    }

    @Test func aBodyWaitsForItsWindow() {
        let upload = send(bodySize: 100_000)
        #expect(upload.sentCount == 65_535)
        feed(Frame.head(200, on: 1, ends: true))
        #expect(upload.events == ["200"], "An early success waits for the rest of the body.")
        feed(Frame.windows)
        #expect(upload.sentCount == 100_000 && upload.events == ["200", "end"])
    }

    @Test(arguments: [200, 413])
    func aReplyThatStopsTheBodyIsNoSuccess(status: Int) {
        let upload = send(bodySize: 100_000)
        feed(Frame.head(status, on: 1, ends: true) + (status == 200 ? Frame.reset(0, on: 1) : []))
        #expect(status == 200 ? upload.failure?.cause == .bodyNotTaken : upload.events == ["413", "end"])
    }

    @Test func aHeadPastItsLimitIsRefused() {
        let receiver = send()
        let answer = feed(Frame.head(200, on: 1, Array(repeating: ("a", String(repeating: "b", count: 100)), count: 3)))
        #expect(receiver.failure?.kind == .tooLarge && answer == Frame.reset(8, on: 1))
    }

    @Test func aCancelledStreamIsResetAndToldNothing() {
        let receiver = send()
        session.cancel(for: receiver)
        #expect(
            feed(Frame.head(200, on: 1)) == Frame.reset(8, on: 1) && receiver.events.isEmpty && receiver.failure == nil)
    }

    @Test func aBrokenFrameFailsEveryStream() {
        let receivers = [send(), send()]
        feed(Frame.data("no stream has the ID 0", on: 0))
        #expect(receivers.allSatisfy { $0.failure?.kind == .protocolViolation } && session.isFinished)
    }

    @Test(arguments: [false, true])
    func aLossIsStaleOnlyAfterAReply(hasHadReply: Bool) {
        let (first, second) = (send(), send())
        if hasHadReply { feed(Frame.head(200, on: 1)) }
        session.end(with: HTTPError.connectionLost(""))
        #expect(first.failure?.cause == nil && (second.failure?.cause == .staleConnection) == hasHadReply)
    }
}
