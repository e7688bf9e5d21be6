import RunnelCore
import RunnelFiles

/// One download, from the first request to the final name.
final class DownloadJob {
    /// How much of an earlier run's bytes is fetched again and compared, since its URL's query is not known.
    private static let overlap: Int64 = 64 << 10

    private var request: Request
    private let destination: DownloadDestination
    private let options: DownloadOptions
    private let transport: any Transport
    private let clock: any Clock<Duration>
    private var schedule: RetrySchedule
    private var meter: ProgressMeter
    /// `nil` until the file's name is known.
    private var partial: PartialFile?
    /// The end of the bytes that this run has written or compared; `nil` when there is nothing to carry on from.
    private var offset: Int64?
    private var highestOffset: Int64 = 0
    /// Why the bytes on disk will be dropped once a reply can replace them.
    private var restartReason: String?

    init(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions, transport: any Transport,
        clock: any Clock<Duration>, progress: @escaping @Sendable (TransferProgress) -> Void
    ) {
        self.request = request
        self.destination = destination
        self.options = options
        self.transport = transport
        self.clock = clock
        schedule = RetrySchedule(options.retry)
        meter = ProgressMeter(clock: clock, report: progress)
        // Ranges count stored bytes, so nothing may be encoded on the way or decoded here.
        self.request.headers[.acceptEncoding] = "identity"
        self.request.options.decompresses = false
        self.request.options.purpose = .transfer
        self.request.options.callerRetries = true
        self.request.startDeadline(on: clock)
    }

    func run() async throws -> DownloadedFile {
        guard !request.headers.contains(.range), request.method != .head else {
            throw HTTPError.invalidRequest("A download fetches a whole file, so it takes no Range header and no HEAD.")
        }
        do {
            let file: DownloadedFile = try await transfer()
            await partial?.close(keepingBytes: false)
            (meter.completed, meter.total) = (file.size, file.size)
            meter.enter(.finished)
            return file
        } catch {
            await partial?.close(keepingBytes: true)
            throw error
        }
    }

    private func transfer() async throws -> DownloadedFile {
        if let path = knownPath { _ = try await open(path) }
        while true {
            do {
                if let file = try await attempt() { return file }
            } catch {
                guard let delay = schedule.delay(after: error, sending: request) else { throw error }
                meter.enter(.waiting, because: (error as? HTTPError)?.reason)
                try await request.pause(for: delay, on: clock)
            }
        }
    }

    /// The path, where no reply is needed to know it. A journal under the URL's own name shows that it was that.
    private var knownPath: String? {
        let path: String = path(head: nil)
        guard case .folder = destination else { return path }
        guard case .found(let journal) = try? Journal.load(from: PartialFile.journalPath(for: path)) else { return nil }
        return journal.source == request.target.journalSource ? path : nil
    }

    private func path(head: ResponseHead?) -> String {
        switch destination {
        case .file(let path): path
        case .folder(let folder):
            folder + (folder.isEmpty || folder.hasSuffix("/") ? "" : "/")
                + FileName.choose(for: request.target, head: head)
        }
    }

    private func open(_ path: String) async throws -> PartialFile {
        let partial: PartialFile = try PartialFile(destination: path, clock: clock)
        (self.partial, meter.path) = (partial, path)
        restartReason = try await partial.recover(source: request.target.journalSource) { meter.enter(.verifying) }
        guard let version = partial.version, case let length = partial.held.prefixLength, length > 0 else {
            return partial
        }
        highestOffset = max(0, length - Self.overlap)
        offset = highestOffset
        (meter.completed, meter.total) = (length, version.size)
        if version.validator != nil { meter.enter(.resuming) }
        return partial
    }

    /// What the next request can carry on from.
    private func resumption() -> ResumeDecision.Resumption? {
        guard let offset, let version = partial?.version else { return nil }
        guard version.validator != nil else {
            startOver(because: "The server gives no way to tell whether the file has changed.")
            return nil
        }
        return ResumeDecision.Resumption(version: version, offset: offset)
    }

    private func startOver(because reason: String) {
        (offset, restartReason) = (nil, reason)
    }

    /// Makes one request. Returns `nil` when another should follow at once.
    private func attempt() async throws -> DownloadedFile? {
        let asked: ResumeDecision.Resumption? = resumption()
        var ranged: Request = request
        ranged.headers[.range] = asked.map { "bytes=\($0.offset)-" }
        ranged.headers[.ifRange] = asked?.version.validator
        let response: Response = try await transport.send(ranged)
        guard response.head.status.isSuccess || (response.head.status == .rangeNotSatisfiable && asked != nil) else {
            throw try await response.failure(for: request)
        }
        let decision: ResumeDecision = try ResumeDecision(response.head, resuming: asked)
        guard let partial else {
            let opened: PartialFile = try await open(path(head: response.head))
            return resumption() == nil ? try await follow(decision, body: response.body, into: opened) : nil
        }
        return try await follow(decision, body: response.body, into: partial)
    }

    private func follow(_ decision: ResumeDecision, body: ResponseBody, into partial: PartialFile) async throws
        -> DownloadedFile?
    {
        switch decision {
        case .startOver(let reason):
            startOver(because: reason)
            return nil
        case .complete:
            return try await finish(partial)
        case .carryOn(let placement):
            if let size = placement.version.size { partial.learnSize(size) }
            if let current = try existingFile(at: partial.destination, version: partial.version) { return current }
            return try await receive(body, at: placement, into: partial)
        case .begin(let placement, let reason):
            if let current = try existingFile(at: partial.destination, version: placement.version) { return current }
            try partial.begin(placement.version, source: request.target.journalSource)
            (meter.completed, meter.total, offset) = (0, placement.version.size, nil)
            if let reason = restartReason.moveOut() ?? reason { meter.enter(.startingOver, because: reason) }
            return try await receive(body, at: placement, into: partial)
        }
    }

    /// Returns the file at `path` if it is current, and throws if it is different and may not be replaced.
    private func existingFile(at path: String, version: FileVersion?) throws -> DownloadedFile? {
        guard let status = FileStatus(path: path) else { return nil }
        if status.size == version?.size, let date = version?.modificationDate,
            abs(status.modified.timeIntervalSince(date)) < 1
        {
            return DownloadedFile(path: path, size: status.size, wasCurrent: true)
        }
        guard options.overwrites else { throw FileError.different(path) }
        return nil
    }

    private func receive(_ body: ResponseBody, at placement: ResumeDecision.Placement, into partial: PartialFile)
        async throws -> DownloadedFile?
    {
        let size: Int64? = partial.version?.size
        let highestBefore: Int64 = highestOffset
        var position: Int64 = placement.start
        meter.total = size
        for try await chunk in body {
            let end: Int64 = position + Int64(chunk.count)
            guard end <= min(placement.end ?? .max, size ?? .max) else {
                try partial.begin(placement.version, source: request.target.journalSource)
                throw HTTPError.protocolViolation("\(request.target.peer) sent more bytes than it announced.")
            }
            guard try partial.store(chunk, at: position) else {
                startOver(because: "The server's bytes differ from those on disk.")
                return nil
            }
            (position, offset) = (end, max(end, offset ?? 0))
            if end > highestOffset {
                highestOffset = end
                schedule.noteProgress()
            }
            meter.advance(by: chunk.count, to: partial.held.count)
        }
        if position == size || (size == nil && placement.end == nil && position >= partial.held.prefixLength) {
            return try await finish(partial)
        }
        // A server may send less of a range than was asked for. That is no failure while it leads somewhere.
        guard highestOffset == highestBefore else { return nil }
        throw HTTPError.connectionLost("The reply from \(request.target.peer) ended before the file did.")
    }

    private func finish(_ partial: PartialFile) async throws -> DownloadedFile {
        DownloadedFile(path: partial.destination, size: try await partial.finish(overwriting: options.overwrites))
    }
}
