import CLoaded
import RunnelCore

/// The client's side of one HTTP/2 connection, framed by the system's libnghttp2. It does no I/O.
package final class HTTP2Session {
    /// Replies are taken as they come, so nothing is gained by holding a server back. h2load's is the same.
    private static let window: Int32 = 1 << 30 - 1
    private static let outputLimit: Int = 64 << 10

    package static var isAvailable: Bool { Nghttp2.system != nil }

    /// The most streams at once that the server allows; `nil` until it has sent its settings.
    package private(set) var streamLimit: Int?
    /// Why it has ended, if it has.
    package private(set) var failure: (any Error)?

    private let library: Nghttp2
    private let peer: String
    private let stopwatch: Stopwatch
    private var session: OpaquePointer?
    private var heads: HTTP2Heads
    private var streams: [HTTP2Stream] = []
    private var isGoingAway: Bool = false
    private var hasHadReply: Bool = false
    /// When the bytes came that are being read.
    private var arrival: Duration?

    /// The limits of `request` hold for all replies. `stopwatch` gives the times that receivers are told.
    package init(for request: Request, stopwatch: Stopwatch) throws {
        guard let library = Nghttp2.system else { throw HTTPError.unsupported("This system lacks libnghttp2.") }
        self.library = library
        self.stopwatch = stopwatch
        peer = request.target.peer
        heads = HTTP2Heads(for: request)
        let settings = [
            nghttp2_settings_entry(settings_id: NGHTTP2_SETTINGS_ENABLE_PUSH, value: 0),
            nghttp2_settings_entry(settings_id: NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, value: UInt32(Self.window)),
        ]
        guard start(), library.submitSettings(session, 0, settings, settings.count) == 0,
            library.setWindow(session, 0, 0, Self.window) == 0
        else { throw HTTPError.unsupported("libnghttp2 could not start a session.") }
    }

    deinit { library.freeSession(session) }

    package var acceptsRequest: Bool { !isGoingAway && failure == nil }

    /// Whether it has no more use.
    package var isFinished: Bool { !acceptsRequest && streams.isEmpty }

    /// Queues a request. Past the server's limit, libnghttp2 holds it back until a stream has closed.
    package func send(_ fields: HTTP2Fields, payload: Payload?, for receiver: any ReplyReceiver) {
        let stream = HTTP2Stream(sending: payload, for: receiver, place: streams.count)
        let context = Unmanaged.passUnretained(stream).toOpaque()
        let source = nghttp2_data_provider(source: nghttp2_data_source(ptr: context), read_callback: Self.fillFrame)
        stream.id = withUnsafePointer(to: source) { source in
            fields.withEntries(length: payload?.length) {
                library.submitRequest(session, nil, $0, $0.count, stream.isSending ? source : nil, context)
            }
        }
        guard stream.id < 0 else { return streams.append(stream) }
        // The connection has run out of stream IDs.
        isGoingAway = true
        receiver.replyDidFail(with: HTTPError.refusedStream(by: peer))
    }

    /// Resets the stream of `receiver`, which is told nothing more.
    package func cancel(for receiver: any ReplyReceiver) {
        if let stream = streams.first(where: { $0.receiver === receiver }) { cancel(stream) }
    }

    /// `age` is how long ago the bytes came.
    package func receive(_ bytes: UnsafeRawBufferPointer, age: Duration) {
        guard failure == nil else { return }
        if streamLimit == nil, bytes.starts(with: "HTTP/1".utf8) {
            return end(with: HTTPError.protocolViolation("\(peer) speaks HTTP/1.1, not HTTP/2.", cause: .http1Required))
        }
        arrival = stopwatch.elapsed - age
        let count = library.receive(session, bytes.assumingMemoryBound(to: UInt8.self).baseAddress, bytes.count)
        arrival = nil
        if count < 0 { endAsBroken() }
    }

    /// The next bytes to send, or none.
    package func takeOutput() -> [UInt8] {
        var output: [UInt8] = []
        while failure == nil, output.count < Self.outputLimit {
            var start: UnsafePointer<UInt8>?
            let count = library.send(session, &start)
            guard count > 0 else {
                // libnghttp2 answers a broken frame with a GOAWAY of its own, and then reads no more.
                if count < 0 || (!streams.isEmpty || !isGoingAway) && library.wantsRead(session) == 0 { endAsBroken() }
                break
            }
            if output.isEmpty { output.reserveCapacity(max(count, 512)) }
            output += UnsafeBufferPointer(start: start, count: count)
        }
        return output
    }

    /// The connection has ended, which fails every open stream.
    package func end(with error: any Error) {
        guard failure == nil else { return }
        failure = error
        let stale = hasHadReply ? (error as? HTTPError)?.asStaleConnection : nil
        let open = streams
        streams = []
        for stream in open {
            // libnghttp2 knows a stream only once its head has gone out.
            let isUnsent = (hasHadReply || isGoingAway) && self.stream(stream.id) == nil
            let unanswered = isUnsent ? HTTPError.refusedStream(by: peer) : stale
            let own = stream.head == nil ? unanswered : stream.earlySuccess(from: peer)
            stream.receiver?.replyDidFail(with: own ?? error)
        }
    }

    private func endAsBroken() {
        end(with: HTTPError.protocolViolation("The reply from \(peer) is not valid HTTP/2.", cause: .brokenFraming))
    }

    private func cancel(_ stream: HTTP2Stream) {
        stream.receiver = nil
        _ = library.submitReset(session, 0, stream.id, NGHTTP2_CANCEL)
    }

    // MARK: libnghttp2's callbacks

    private var now: Duration { arrival ?? stopwatch.elapsed }

    private func stream(_ id: Int32) -> HTTP2Stream? {
        library.streamData(session, id).map { Unmanaged<HTTP2Stream>.fromOpaque($0).takeUnretainedValue() }
    }

    private func handle(_ frame: nghttp2_frame_hd) {
        switch frame.type {
        case NGHTTP2_HEADERS, NGHTTP2_DATA:
            guard let stream = stream(frame.stream_id) else { return }
            if stream.head == nil, frame.type == NGHTTP2_HEADERS { readHead(of: stream) }
            guard frame.flags & NGHTTP2_FLAG_END_STREAM != 0 else { return }
            stream.hasEnded = true
            // A server that has said no does not want the rest of the body.
            if stream.isSending, !stream.isAccepted { _ = library.submitReset(session, 0, stream.id, NGHTTP2_CANCEL) }
        case NGHTTP2_SETTINGS:
            streamLimit = Int(library.remoteSetting(session, UInt32(NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS)))
        case NGHTTP2_GOAWAY:
            // libnghttp2 goes on to close the streams that the server has not processed, as refused.
            isGoingAway = true
        default:
            break
        }
    }

    private func readHead(of stream: HTTP2Stream) {
        do {
            guard var head = try heads.finish() else { return }
            if stream.isSending { head = head.precedingEndOfRequest }
            stream.head = head
            hasHadReply = true
            stream.receiver?.receive(head, at: now)
        } catch {
            let receiver = stream.receiver
            cancel(stream)
            receiver?.replyDidFail(with: error)
        }
    }

    private func close(_ stream: HTTP2Stream, code: UInt32) {
        streams.swapAt(stream.place, streams.count - 1)
        streams[stream.place].place = stream.place
        streams.removeLast()
        guard let receiver = stream.receiver else { return }
        if let error = stream.earlySuccess(from: peer) {
            receiver.replyDidFail(with: error)
        } else if stream.hasEnded {
            receiver.replyDidEnd(at: now)
        } else if code == NGHTTP2_REFUSED_STREAM, stream.head == nil {
            receiver.replyDidFail(with: HTTPError.refusedStream(by: peer))
        } else {
            let name = library.errorName(code).map { String(cString: $0) } ?? "\(code)"
            receiver.replyDidFail(
                with: HTTPError.connectionLost("The stream from \(peer) was reset before a whole reply, with \(name)."))
        }
    }

    private static func from(_ context: UnsafeMutableRawPointer?) -> HTTP2Session? {
        context.map { Unmanaged<HTTP2Session>.fromOpaque($0).takeUnretainedValue() }
    }

    private static let fillFrame: nghttp2_data_source_read_callback = { _, _, start, count, flags, source, _ in
        guard let context = source?.pointee.ptr else { return 0 }
        let stream = Unmanaged<HTTP2Stream>.fromOpaque(context).takeUnretainedValue()
        defer { if !stream.isSending { flags?.pointee |= NGHTTP2_DATA_FLAG_EOF } }
        return stream.fill(UnsafeMutableRawBufferPointer(start: start, count: count))
    }

    private func start() -> Bool {
        var callbacks: OpaquePointer?
        guard library.makeCallbacks(&callbacks) == 0 else { return false }
        defer { library.freeCallbacks(callbacks) }
        library.onBeginHeaders(callbacks) { _, _, context in
            HTTP2Session.from(context)?.heads.begin()
            return 0
        }
        library.onHeader(callbacks) { _, _, name, nameLength, value, valueLength, _, context in
            HTTP2Session.from(context)?.heads.add(
                name: .init(start: name, count: nameLength), value: .init(start: value, count: valueLength))
            return 0
        }
        library.onFrame(callbacks) { _, frame, context in
            if let frame { HTTP2Session.from(context)?.handle(frame.pointee.hd) }
            return 0
        }
        library.onData(callbacks) { _, _, id, start, count, context in
            guard let session = HTTP2Session.from(context) else { return 0 }
            session.stream(id)?.receiver?.receive(UnsafeRawBufferPointer(start: start, count: count), at: session.now)
            return 0
        }
        library.onClose(callbacks) { _, id, code, context in
            if let session = HTTP2Session.from(context), let stream = session.stream(id) {
                session.close(stream, code: code)
            }
            return 0
        }
        return library.makeSession(&session, callbacks, Unmanaged.passUnretained(self).toOpaque()) == 0
    }
}
