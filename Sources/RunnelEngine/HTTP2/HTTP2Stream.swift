import CLoaded
import RunnelCore

/// One request on an ``HTTP2Session``, until libnghttp2 has closed its stream.
final class HTTP2Stream {
    var id: Int32 = 0
    /// Its place in the session's list.
    var place: Int
    /// `nil` once it has been given up.
    var receiver: (any ReplyReceiver)?
    var head: SharedHead?
    /// Whether the server has ended its reply. A stream can close without an error before that.
    var hasEnded: Bool = false

    private let payload: Payload?
    private var sentCount: Int = 0

    init(sending payload: Payload?, for receiver: any ReplyReceiver, place: Int) {
        self.payload = payload
        self.receiver = receiver
        self.place = place
    }

    var isSending: Bool { sentCount < payload?.length ?? 0 }
    var isAccepted: Bool { head?.value.status.isSuccess == true }

    /// Copies the next bytes of the body, and returns how many they are.
    func fill(_ buffer: UnsafeMutableRawBufferPointer) -> Int {
        let piece = payload?.piece(at: sentCount, limit: buffer.count) ?? []
        piece.withUnsafeBytes(buffer.copyMemory)
        sentCount += piece.count
        receiver?.didSend(piece.count)
        return piece.count
    }

    /// The error for a success that has come before the whole body; `nil` if there was none.
    func earlySuccess(from peer: String) -> HTTPError? {
        guard isSending, isAccepted, let head, let payload else { return nil }
        return .bodyNotTaken(by: peer, answering: head.value.status, taken: Int64(sentCount), of: Int64(payload.length))
    }
}
