#if os(Linux)
import RunnelCore
import RunnelCurl
import RunnelEngine
import RunnelStreaming

/// Sends prepared requests over a bare connection, and reads each reply on the event loop as its bytes come.
///
/// It deals with plain successes and with errors. Any other reply, such as a redirect, is handed to the pipeline.
final class DirectConnection: ByteReceiver {
    private enum State {
        case reading
        /// The operation has succeeded, though the reply may go on.
        case complete
        case refused(body: Data)
        /// `rest` is what came after the head.
        case handingOver(rest: Data)
        case failed(any Error)
    }

    /// Begins the next operation as soon as one has succeeded, and returns its request. The task is not woken meanwhile.
    var nextRequest: ((_ now: Duration) -> [UInt8]?)?

    private let requests: DirectRequests
    private let engine: CurlTransport
    private let meter: ReplyMeter
    private let format: StreamFormat?
    private let stopwatch: Stopwatch
    private let timesArrivals: Bool
    private let parser: ReplyParser
    private var connection: BareConnection?
    private var state: State = .reading
    private(set) var isReused: Bool = false
    private var isDraining: Bool = false
    /// Whether either side has bytes left over after a reply, which would be taken for the start of the next exchange.
    private var hasStrayBytes: Bool = false
    /// Whether the latest head is that of a plain success.
    private var hasPlainHead: Bool = false

    init(
        _ requests: DirectRequests, of workload: Workload, engine: CurlTransport, meter: ReplyMeter,
        stopwatch: Stopwatch
    ) {
        self.requests = requests
        self.engine = engine
        self.meter = meter
        self.stopwatch = stopwatch
        format = workload.streamFormat
        timesArrivals = format != nil && workload.usesRealTime
        parser = ReplyParser(for: requests.request)
    }

    var hasUnreadReply: Bool { connection != nil && !parser.hasEnded }

    /// Returns `nil` once the latest operation has succeeded, or else a reply for the pipeline to read.
    func exchange(sending body: Data?, mayReuse: Bool) async throws -> Response? {
        isReused = mayReuse && parser.allowsAnother && !hasStrayBytes && connection?.startNextRequest() == true
        if !isReused {
            connection = nil
            connection = try await engine.openBareConnection(for: requests.request, timesArrivals: timesArrivals)
        }
        startNextReply()
        do {
            if try await connection?.send(requests.bytes(sending: body), receiver: self) != true {
                try parser.finish()
                try handle(.end, at: stopwatch.elapsed)
            }
        } catch {
            connection = nil
            fail(with: isReused && !parser.hasBegun ? Self.markedAsStale(error) : error)
        }
        if parser.hasEnded { connection?.endRequest() }
        if case .complete = state { return nil }
        return try outcome()
    }

    /// Reads the rest of a reply whose operation is complete.
    func drain() async {
        isDraining = true
        defer { isDraining = false }
        if (try? await connection?.send([], receiver: self)) != true || !parser.hasEnded { connection = nil }
        connection?.endRequest()
    }

    func receive(_ bytes: UnsafeRawBufferPointer, age: Duration, isSending: Bool) -> ReceiverStep {
        let now = stopwatch.elapsed
        var input = bytes[...]
        do {
            while let event = try parser.next(from: &input) {
                if case .head(let isRepeat) = event, !isRepeat || !hasPlainHead {
                    guard accept(parser.head) else {
                        state = .handingOver(rest: Data(UnsafeRawBufferPointer(rebasing: input)))
                        return .stop
                    }
                }
                try handle(event, at: now - age)
            }
        } catch {
            fail(with: error)
            return .stop
        }
        hasStrayBytes = !input.isEmpty || isSending
        return nextStep(at: now)
    }

    private func startNextReply() {
        parser.startNextReply()
        state = .reading
        hasStrayBytes = false
    }

    /// Returns `false` for a head that needs the pipeline.
    private func accept(_ head: ResponseHead) -> Bool {
        hasPlainHead = false
        guard !head.headers.contains(.contentEncoding) else { return false }
        guard head.status.code < 400 else {
            state = .refused(body: Data())
            return true
        }
        switch format {
        case nil: hasPlainHead = head.status.isSuccess && head.status != .partialContent
        case .lines, .socket: hasPlainHead = head.status == .ok
        case .events: hasPlainHead = head.status == .ok && head.headers.contentType == .eventStream
        }
        return hasPlainHead
    }

    private func handle(_ event: ReplyParser.Event, at now: Duration) throws {
        switch (event, state) {
        case (.body(let bytes), .reading):
            if try meter.read(bytes, wireBytes: bytes.count, at: now) { state = .complete }
        case (.body(let bytes), .refused(let body)):
            state = .refused(body: body + bytes.prefix(requests.request.options.errorBodyLimit - body.count))
        case (.end, .reading):
            try meter.finish(at: now)
            state = .complete
        default:
            break
        }
    }

    private func nextStep(at now: Duration) -> ReceiverStep {
        switch state {
        case .complete where isDraining:
            return parser.hasEnded ? .stop : .readOn
        case .complete:
            guard parser.allowsAnother, !hasStrayBytes, let request = nextRequest?(now) else { return .stop }
            isReused = true
            startNextReply()
            return .send(request)
        case .refused(let body):
            return parser.hasEnded || body.count >= requests.request.options.errorBodyLimit ? .stop : .readOn
        default:
            return .readOn
        }
    }

    /// A status says more than the loss of its body, and nothing undoes a success.
    private func fail(with error: any Error) {
        if case .reading = state { state = .failed(error) }
    }

    private func outcome() throws -> Response? {
        let head = parser.head
        let last = connection
        if !parser.allowsAnother { connection = nil }
        switch state {
        case .reading, .complete:
            return nil
        case .refused(let body):
            throw HTTPError.server(ServerFailure(head: head, body: body))
        case .failed(let error):
            throw error
        case .handingOver(let rest):
            guard let last, parser.expectsBody else { return Response(head: head, body: ResponseBody()) }
            let reader = ReplyReader(parser, from: last.unreceived, held: rest)
            return Response(head: head, body: ResponseBody(source: reader))
        }
    }

    private static func markedAsStale(_ error: any Error) -> any Error {
        guard case .transport(var failure) = error as? HTTPError, failure.kind == .connectionLost else { return error }
        failure.cause = .staleConnection
        return HTTPError.transport(failure)
    }
}
#endif
