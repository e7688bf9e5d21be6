import RunnelCore

#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// Reads the HTTP/1.1 replies of one connection, from bytes in any pieces (RFC 9112, section 6.3). It does no I/O.
package final class ReplyParser {
    package enum Event {
        /// ``ReplyParser/head`` has come. `isRepeat` says that it is the same as that of the reply before.
        case head(isRepeat: Bool)
        /// Lent from the input.
        case body(UnsafeRawBufferPointer)
        case end
    }

    private enum Place {
        case start, head, chunks, untilClose, end
        case sized(remaining: Int64)
    }

    /// What follows from a head.
    private struct Framing {
        let body: Place
        let keepsConnection: Bool
    }

    // Each piece of a body needs these two, so they come first, in the object's first line of the cache.
    private var place: Place = .start
    private var chunks: ChunkDecoder = ChunkDecoder()

    /// The head of the latest reply.
    package private(set) var head: ResponseHead = ResponseHead()

    private let peer: String
    private var isForHEAD: Bool
    private let freshHeads: HeadReader
    private var heads: HeadReader
    private var framing: Framing = Framing(body: .end, keepsConnection: false)
    /// The bytes that `head` was read from, if they came in one piece. Under load most heads equal the one before.
    private var lastHead: [UInt8] = []

    /// The first reply answers `request`, whose limits hold for all.
    package init(for request: Request) {
        peer = request.target.peer
        isForHEAD = request.method == .head
        freshHeads = HeadReader(for: request, isStrict: true)
        heads = freshHeads
    }

    /// Whether any byte of this reply has come.
    package var hasBegun: Bool { if case .start = place { false } else { true } }
    package var hasEnded: Bool { if case .end = place { true } else { false } }
    /// Whether another request may follow on the connection now.
    package var allowsAnother: Bool { hasEnded && framing.keepsConnection }

    package func startNextReply(isForHEAD: Bool) {
        // The same head then frames another body.
        if isForHEAD != self.isForHEAD { lastHead = [] }
        self.isForHEAD = isForHEAD
        place = .start
    }

    /// Takes the next event from the front of `input`; `nil` when that is used up, or after the end.
    package func next(from input: inout Slice<UnsafeRawBufferPointer>) throws -> Event? {
        switch place {
        case .start, .head:
            return try readHead(from: &input)
        case .sized(remaining: 0):
            place = .end
            return .end
        case .sized(let remaining):
            let piece = input.prefix(Int(clamping: remaining))
            input = input.dropFirst(piece.count)
            place = .sized(remaining: remaining - Int64(piece.count))
            return piece.isEmpty ? nil : .body(UnsafeRawBufferPointer(rebasing: piece))
        case .chunks:
            return try readChunk(from: &input)
        case .untilClose:
            defer { input = input[input.endIndex...] }
            return input.isEmpty ? nil : .body(UnsafeRawBufferPointer(rebasing: input))
        case .end:
            return nil
        }
    }

    /// The server has closed the connection. Throws unless that is how this reply ends.
    package func finish() throws {
        guard case .untilClose = place else {
            throw HTTPError.connectionLost("The connection to \(peer) was lost before a whole reply.")
        }
        place = .end
    }

    private func readHead(from input: inout Slice<UnsafeRawBufferPointer>) throws -> Event? {
        guard !input.isEmpty else { return nil }
        let isAtStart = !hasBegun
        if isAtStart, repeatsLastHead(UnsafeRawBufferPointer(rebasing: input)) {
            input = input.dropFirst(lastHead.count)
            beginBody()
            return .head(isRepeat: true)
        }
        if isAtStart { heads = freshHeads }
        place = .head
        lastHead.removeAll(keepingCapacity: true)
        let offered = input
        while !input.isEmpty {
            guard let parsed = try heads.read(from: &input) else { continue }
            if isAtStart { lastHead += UnsafeRawBufferPointer(rebasing: offered[..<input.startIndex]) }
            head = parsed
            framing = framing(of: parsed)
            beginBody()
            return .head(isRepeat: false)
        }
        return nil
    }

    private func repeatsLastHead(_ input: UnsafeRawBufferPointer) -> Bool {
        guard let start = input.baseAddress, !lastHead.isEmpty, input.count >= lastHead.count else { return false }
        return memcmp(start, lastHead, lastHead.count) == 0
    }

    private func beginBody() {
        place = framing.body
        if case .chunks = place { chunks = ChunkDecoder() }
    }

    private func framing(of head: ResponseHead) -> Framing {
        let options = head.headers.list("Connection")
        let isPersistent = head.version == "HTTP/1.0" ? options.contains("keep-alive") : !options.contains("close")
        if isForHEAD || [101, 204, 304].contains(head.status.code) {
            return Framing(body: .sized(remaining: 0), keepsConnection: isPersistent && head.status != 101)
        }
        if head.headers.isChunked { return Framing(body: .chunks, keepsConnection: isPersistent) }
        guard let length = head.headers.contentLength else {
            return Framing(body: .untilClose, keepsConnection: false)
        }
        return Framing(body: .sized(remaining: length), keepsConnection: isPersistent)
    }

    private func readChunk(from input: inout Slice<UnsafeRawBufferPointer>) throws -> Event? {
        do {
            if let piece = try chunks.decode(&input) { return .body(UnsafeRawBufferPointer(rebasing: piece)) }
        } catch {
            throw HTTPError.protocolViolation("The reply from \(peer) has invalid chunked encoding.")
        }
        guard chunks.hasEnded else { return nil }
        place = .end
        return .end
    }
}
