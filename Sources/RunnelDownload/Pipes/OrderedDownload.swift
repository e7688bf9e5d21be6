import RunnelCore

/// A download whose bytes are read in order, as they arrive, with nothing on disk.
struct OrderedDownload: Sendable {
    private let sources: Sources
    private let checksum: Checksum?
    private let context: DownloadContext
    /// By default the URL's name decides.
    private let form: FileForm?
    private let sink: OrderedSink

    init(from sources: Sources, checksum: Checksum?, form: FileForm? = nil, context: DownloadContext) {
        self.sources = sources
        self.checksum = checksum
        self.context = context
        self.form = form
        let name = sources.naming.urlName ?? sources.naming.guess
        sink = OrderedSink(name: name, checksum: checksum, window: context.options.window)
    }

    /// The bytes. The transfer starts when the first are asked for, and stops when the body is dropped.
    func body() -> ResponseBody { body { try await fill() } }

    /// The same, for a caller that has more to do around `fill`. The body ends when `work` does.
    func body(filledBy work: @escaping @Sendable () async throws -> Void) -> ResponseBody {
        let source = DecodingSource(base: Reader(sink: sink, work: work), coding: coding(toUndoAfter:))
        return ResponseBody(source: source)
    }

    /// Returns once the whole file has been verified and read.
    func fill() async throws {
        try await Failover(sources: sources.all, sink: sink, checksum: checksum, context: context).fill()
        try await sink.waitUntilRead()
    }

    func reportFinish() { context.reportFinish(size: sink.contents.held.count) }

    private func coding(toUndoAfter first: Data) -> ContentCoding {
        // Only a checksum lets a coding through that cannot be decoded.
        guard let coding = sink.contents.provenance?.version.coding, var decoder = try? coding.makeDecoder() else {
            return ContentCoding()
        }
        if (form ?? sources.naming.pipeKind.form(of: coding)) == .decoded { return coding }
        // An archive that was packed again on its way has the checksum of the inner one.
        var start = Data()
        if checksum != nil { try? decoder.decode(first.prefix(1024)) { start += $0.prefix(2) } }
        return start.starts(with: [0x1F, 0x8B]) ? coding : ContentCoding()
    }

    /// Decodes bytes whose coding is known only once the first have come.
    private struct DecodingSource: ChunkSource {
        var base: any ChunkSource
        var coding: ((_ first: Data) -> ContentCoding)?

        mutating func next() async throws -> Data? {
            guard let coding = coding.moveOut() else { return try await base.next() }
            guard let first = try await base.next() else { return nil }
            base = coding(first).decoding(PeekedSource(opening: first, end: nil, rest: base))
            return try await base.next()
        }
    }

    /// Owns the running transfer.
    private final class Reader: ChunkSource {
        private let sink: OrderedSink
        private let work: @Sendable () async throws -> Void
        private var task: Task<Void, Never>?

        init(sink: OrderedSink, work: @escaping @Sendable () async throws -> Void) {
            self.sink = sink
            self.work = work
        }

        deinit { task?.cancel() }

        func next() async throws -> Data? {
            task =
                task
                ?? Task { [sink, work] in
                    do {
                        try await work()
                        sink.finish(with: .success(()))
                    } catch {
                        sink.finish(with: .failure(error))
                    }
                }
            return try await sink.next()
        }
    }
}

extension ResponseBody {
    /// Writes each chunk to a pipe. A reader such as `tar` leaves before the last bytes, so with `outlivingReader` the rest
    /// is still read, and so verified, before the broken pipe is thrown.
    func forEach(outlivingReader: Bool, write: (Data) async throws -> Void) async throws {
        var brokenPipe: FileError?
        for try await chunk in self where brokenPipe == nil {
            do {
                try await write(chunk)
            } catch let error as FileError where error.isBrokenPipe && outlivingReader {
                brokenPipe = error
            }
        }
        if let brokenPipe { throw brokenPipe }
    }
}
