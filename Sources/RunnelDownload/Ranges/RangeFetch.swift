import RunnelCore

/// Gets every byte of one version of a file from some sources, over one connection or several.
///
/// Workers only send and store. Each decision is taken here, on one task.
final class RangeFetch {
    private struct Worker {
        let source: Source
        /// `nil` for a plain request.
        let asked: ResumeDecision.Resumption?
        var placement: ResumeDecision.Placement?
    }

    /// Why the bytes on disk cannot be used, until a reply has replaced them.
    private(set) var staleness: String?

    private var sources: [Source]
    private let partial: PartialFile
    private let checksum: Checksum?
    private let context: DownloadContext
    private let accept: (ResponseHead, FileVersion) throws -> Void
    private let assembly: Assembly
    private let crew: Crew = Crew()
    private let stopwatch: Stopwatch
    private var call: Call
    private var workers: [Int: Worker] = [:]
    /// Whether the lead has had a reply that allows helpers.
    private var servesRanges: Bool = false
    private var fruitlessRestarts: Int = 0

    init(
        from sources: [Source], into partial: PartialFile, checksum: Checksum?, staleness: String?,
        context: DownloadContext,
        accept: @escaping (ResponseHead, FileVersion) throws -> Void
    ) {
        self.sources = sources
        self.partial = partial
        self.checksum = checksum
        self.staleness = staleness
        self.context = context
        self.accept = accept
        let options: DownloadOptions = context.options
        let share: Int64 = options.smallestShare ?? (options.connections == nil ? 16 << 20 : 1 << 20)
        assembly = Assembly(
            partial: partial, planner: RangePlanner(connections: options.connections ?? 4, smallestShare: share),
            meter: context.meter)
        stopwatch = Stopwatch(context.clock)
        call = context.startCall(for: sources[0])
    }

    /// What has been hashing the file, if there is a checksum or the server gave a digest.
    var verifier: Verifier? { assembly.state.withLock { $0.verifier } }

    /// Returns when the partial file is whole. `reply` answers a plain request to the first source.
    func run(startingWith reply: Response?) async throws {
        do {
            try await begin(with: reply)
            while !isDone {
                if workers.isEmpty { startLead() }
                startHelpers()
                switch try await crew.next() {
                case .replied(let id, let response): try await handle(response, of: id)
                case .ended(let id, let result): try await handle(result, of: id)
                case .tick: assembly.state.withLock { $0.planner.measure(now: stopwatch.elapsed) }
                }
            }
        } catch {
            await dismiss(Array(workers.keys))
            throw error
        }
        await dismiss(Array(workers.keys))
    }

    // MARK: Starting

    private func begin(with reply: Response?) async throws {
        guard partial.held.count > 0, trust(in: sources[0]) != nil else {
            guard let reply else { return }
            return try await handle(reply, of: adoptReply(from: sources[0]))
        }
        reply?.body.discard()
        try startVerifier()
        requireOverlap()
        assembly.state.withLock { $0.record = partial.held.count - $0.unconfirmed.length }
        context.meter.withLock { ($0.completed, $0.total) = (partial.held.count, partial.version?.size) }
        context.enter(.resuming)
    }

    /// A reply that has brought the last byte is read to its end first, since it may still turn out too long.
    private var isDone: Bool {
        staleness == nil && partial.isWhole && assembly.state.withLock { $0.unconfirmed.isEmpty }
            && !workers.values.contains { $0.placement != nil && workers.count == 1 }
    }

    /// What would let `source`'s bytes be joined to those on disk; `nil` if nothing does, and `staleness` says why.
    private func trust(in source: Source) -> ResumeDecision.Trust? {
        guard staleness == nil, let version = partial.version else { return nil }
        if checksum != nil { return .checksum }
        if partial.source != source.name {
            staleness = "The partial file is from another URL."
        } else if partial.joining == .checksum || (partial.joining == .overlap && !context.options.resumesByOverlap) {
            staleness = "The partial file was put together under a checksum or from another program's."
        } else if version.validator == nil, !context.options.resumesByOverlap {
            staleness = "The server gives no way to tell whether the file has changed."
        }
        return staleness != nil ? nil : version.validator == nil ? .overlap : .validator
    }

    private func requireOverlap() {
        guard let first = partial.held.ranges.first else { return }
        assembly.state.withLock { state in
            if state.unconfirmed.isEmpty {
                state.unconfirmed = max(first.lowerBound, first.upperBound - DownloadContext.overlap)..<first.upperBound
            }
        }
    }

    /// Starts the only connection: for the first bytes that are missing, or else for the whole file.
    private func startLead() {
        servesRanges = false
        guard partial.held.count > 0, let trust = trust(in: sources[0]) else {
            return send(plan(0..<Int64.max), to: sources[0], at: 0, trust: nil)
        }
        if trust == .overlap { requireOverlap() }
        let unconfirmed: Range<Int64> = assembly.state.withLock { $0.unconfirmed }
        let held: ByteRanges = partial.held
        let start: Int64 = unconfirmed.isEmpty ? held.firstMissing(from: 0) : unconfirmed.upperBound
        send(
            plan(start..<held.firstHeld(from: start)), to: sources[0],
            at: unconfirmed.isEmpty ? start : unconfirmed.lowerBound, trust: trust)
    }

    private func startHelpers() {
        guard servesRanges, context.options.connections != 1, let version = partial.version, let size = version.size,
            checksum != nil || version.validator != nil
        else { return }
        crew.startTicking(on: context.clock)
        while let assignment = assembly.state.withLock({
            $0.unconfirmed.isEmpty ? $0.planner.assign(held: partial.held, size: size, now: stopwatch.elapsed) : nil
        }) {
            let source: Source = sources.min { load(of: $0) < load(of: $1) } ?? sources[0]
            send(
                assignment, to: source, at: assignment.range.lowerBound, trust: checksum == nil ? .validator : .checksum
            )
        }
    }

    private func load(of source: Source) -> Int { workers.values.count { $0.source.name == source.name } }

    private func plan(_ range: Range<Int64>) -> RangePlanner.Assignment {
        assembly.state.withLock { $0.planner.add(range, now: stopwatch.elapsed) }
    }

    /// Adds a worker for a reply of the whole file that is here already.
    private func adoptReply(from source: Source) -> Int {
        let id: Int = plan(0..<Int64.max).id
        workers[id] = Worker(source: source, asked: nil)
        return id
    }

    /// Asks for the bytes from `offset` on or, without `trust`, for the whole file.
    private func send(
        _ assignment: RangePlanner.Assignment, to source: Source, at offset: Int64, trust: ResumeDecision.Trust?
    ) {
        let asked: ResumeDecision.Resumption? = trust.flatMap { trust in
            partial.version.map { ResumeDecision.Resumption(version: $0, offset: offset, trust: trust) }
        }
        workers[assignment.id] = Worker(source: source, asked: asked)
        let end: Int64? = assignment.range.upperBound < asked?.version.size ?? .max ? assignment.range.upperBound : nil
        let ifRange: String? = asked?.trust == .validator ? asked?.version.validator : nil
        crew.start(assignment.id) { [transport = context.transport] in
            .replied(
                assignment.id, try await source.send(over: transport, from: asked?.offset, to: end, ifRange: ifRange))
        }
    }

    // MARK: Replies

    private func handle(_ response: Response, of id: Int) async throws {
        guard let worker = workers[id] else { return }
        let decision: ResumeDecision
        do {
            decision = try ResumeDecision(response.head, resuming: worker.asked)
        } catch {
            return try await handle(.failure(error), of: id)
        }
        // While others carry on, an odd reply says more about this connection or mirror than about the file.
        let hasCompany: Bool = workers.count > 1
        switch decision {
        case .carryOn(let placement, let isConfirmed) where !hasCompany || placement.isRange:
            if !hasCompany { try accept(response.head, placement.version) }
            if !isConfirmed || worker.source.name != partial.source {
                partial.markJoined(checksum == nil ? .overlap : .checksum)
            }
            if partial.version?.size == nil, let size = placement.version.size { try partial.learnSize(size) }
            await receive(response, at: placement, as: id)
        case .begin(let placement, let reason) where !hasCompany:
            try accept(response.head, placement.version)
            if let reason { try startOver(because: reason) }
            await dismiss([id])
            try replaceBytes(by: placement, from: worker.source)
            await receive(response, at: placement, as: adoptReply(from: worker.source))
        case .complete where !hasCompany:
            await dismiss([id])
            try partial.learnSize(partial.held.prefixLength)
        case .startOver(let reason) where !hasCompany:
            await dismiss([id])
            try startOver(because: reason)
        default:
            await dismiss([id])
            noteRefusal(by: worker.source)
        }
    }

    private func replaceBytes(by placement: ResumeDecision.Placement, from source: Source) throws {
        var version: FileVersion = placement.version
        // A reply that only the connection's end delimits must still reach the size that is known for this version.
        if !placement.isDelimited, partial.source == source.name, let old = partial.version,
            !old.isContradicted(by: version)
        {
            version.size = old.size
        }
        verifier?.stop()
        try partial.begin(version, source: source.name)
        try startVerifier()
        assembly.state.withLock { $0.unconfirmed = 0..<0 }
        context.meter.withLock { ($0.completed, $0.total) = (0, version.size) }
        if let reason = staleness.moveOut() { context.enter(.startingOver, because: reason) }
    }

    private func startVerifier() throws {
        let verifier: Verifier? = try (checksum ?? partial.version?.digest.flatMap { try? Checksum($0) }).map {
            try Verifier($0, partial: partial)
        }
        assembly.state.withLock { $0.verifier = verifier }
    }

    private func receive(_ response: Response, at placement: ResumeDecision.Placement, as id: Int) async {
        workers[id]?.placement = placement
        servesRanges = placement.isRange || response.head.headers.list("Accept-Ranges").contains("bytes")
        context.meter.withLock { $0.total = partial.version?.size }
        await dismiss(
            assembly.state.withLock {
                $0.planner.open(id, span: placement.start..<(placement.end ?? .max), held: partial.held)
            })
        crew.start(id) { [assembly] in
            .ended(id, .success(try await assembly.receive(response.body, at: placement, worker: id)))
        }
    }

    // MARK: Endings

    private func handle(_ result: Result<Int64, any Error>, of id: Int) async throws {
        guard let worker = workers[id] else { return }
        let wasUseful: Bool = assembly.state.withLock { $0.useful.contains(id) }
        await dismiss([id])
        let peer: String = worker.source.request.target.peer
        switch result {
        case .success(let position):
            if let placement = worker.placement, placement.end == nil, partial.version?.size == nil,
                position == partial.held.count
            {
                return try partial.learnSize(position)
            }
            // A server may send less of a range than was asked for. That is no failure while it leads somewhere.
            guard !wasUseful || !(worker.placement?.isRange == true || position < worker.placement?.end ?? 0), !isDone
            else { return }
            try await recover(
                from: HTTPError.connectionLost("The reply from \(peer) ended before the file did."), of: worker,
                wasUseful: wasUseful)
        case .failure(is Assembly.Mismatch) where workers.isEmpty:
            try startOver(because: "The server's bytes differ from those on disk.")
        case .failure(is Assembly.Mismatch):
            noteRefusal(by: worker.source)
        case .failure(is Assembly.Excess):
            await dismiss(Array(workers.keys))
            try partial.discard()
            throw HTTPError.protocolViolation("\(peer) sent more bytes than it announced.")
        case .failure(let error as HTTPError) where !error.isTotalTimeout:
            if !isDone { try await recover(from: error, of: worker, wasUseful: wasUseful) }
        case .failure(let error):
            throw error
        }
    }

    /// Only the failure of the last connection costs a try.
    private func recover(from error: HTTPError, of worker: Worker, wasUseful: Bool) async throws {
        if !workers.isEmpty || (sources.count > 1 && !wasUseful) {
            if !wasUseful { noteRefusal(by: worker.source) }
            return
        }
        takeProgress()
        try await context.waitToRetry(after: error, from: worker.source, call: &call)
    }

    private func noteRefusal(by source: Source) {
        if sources.contains(where: { $0.name != source.name }) {
            sources.removeAll { $0.name == source.name }
        } else {
            sources = [source]
            assembly.state.withLock { $0.planner.noteRefusal(now: stopwatch.elapsed) }
        }
    }

    private func startOver(because reason: String) throws {
        takeProgress()
        fruitlessRestarts += 1
        guard fruitlessRestarts - 1 <= max(context.options.retry.limit, 1) else {
            throw HTTPError.connectionLost("\(reason.dropLast()), again and again.")
        }
        staleness = reason
    }

    private func takeProgress() {
        guard assembly.state.withLock({ $0.hasProgressed }) else { return }
        assembly.state.withLock { $0.hasProgressed = false }
        call.recordProgress()
        fruitlessRestarts = 0
    }

    private func dismiss(_ ids: [Int]) async {
        for id in ids {
            await crew.stop(id)
            workers[id] = nil
            assembly.state.withLock { state in
                state.planner.retire(id, now: stopwatch.elapsed)
                state.useful.remove(id)
            }
        }
    }
}
