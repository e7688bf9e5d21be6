import RunnelCore

/// Decides what to request, accept, compare or restart, until a sink holds every byte of one version of a file.
///
/// It does no I/O, takes no lock and reads no clock. Each event returns the actions that ``Fetch`` is to perform.
/// The first connection is the lead. Once its reply shows that the server has ranges, helpers may join it.
struct DownloadMachine {
    private enum State {
        case fetching, waitingToRetry, ended
    }

    private struct Worker {
        let source: SourceInfo
        /// `nil` if the reply is to start the file.
        let asked: ResumeDecision.Resumption?
        let hasAskedForRange: Bool
        /// Set once the reply has been accepted.
        var placement: ResumeDecision.Placement?
        var position: Int64 = 0
        /// Whether it has brought or confirmed any byte.
        var isUseful: Bool = false
        /// Whether its URL becomes the file's, once the overlap has matched.
        var movesFile: Bool = false
    }

    private(set) var contents: SinkContents
    /// Why the held bytes cannot be used. They are dropped only once a reply can replace them.
    private(set) var staleness: String?

    private let settings: Settings
    private var state: State = .fetching
    private var sources: [SourceInfo]
    private var planner: RangePlanner
    private var workers: [Int: Worker] = [:]
    private var overlap: OverlapCheck = OverlapCheck()
    private var windowEnd: Int64
    private var servesRanges: Bool = false
    private var isTicking: Bool = false
    /// Whether the last lone reply came from the path that the held bytes did.
    private var wasAnsweredByOwnPath: Bool = false
    /// Whether the next request is for the whole file, to be skipped through, since a range has been of no use.
    private var skipsForwardNext: Bool = false
    /// The most confirmed bytes that have ever been held. Only beating it is progress.
    private var mostConfirmed: Int64 = 0
    private var hasProgressed: Bool = false
    private var restartsWithoutProgress: Int = 0
    /// The time of the event that is being handled, and the actions that it has led to so far.
    private var now: Duration = .zero
    private var actions: [Action] = []

    /// `sources` is not empty, and has several only under a checksum.
    init(sources: [SourceInfo], contents: SinkContents, staleness: String?, settings: Settings) {
        self.sources = sources
        self.contents = contents.held.isEmpty ? SinkContents() : contents
        self.staleness = staleness
        self.settings = settings
        windowEnd = settings.window ?? .max
        planner = RangePlanner(
            connections: settings.connections, smallestShare: settings.smallestShare, window: settings.window)
    }

    // MARK: Events

    mutating func start(now: Duration) -> [Action] {
        handle(at: now) { $0.resumeIfPossible() }
    }

    /// A worker's reply has begun, with a 2xx status or the refusal of a range.
    mutating func receive(_ head: ResponseHead, from id: Int, now: Duration) -> [Action] {
        handle(at: now) { $0.judge(head, from: id) }
    }

    /// Where a worker's next byte belongs; `nil` if its reply is not wanted.
    func position(of id: Int) -> Int64? { workers[id].flatMap { $0.placement == nil ? nil : $0.position } }

    /// The parts of a worker's next chunk that the sink holds already. The driver compares them before `receive`.
    func heldParts(ofNext count: Int, from id: Int) -> [Range<Int64>] {
        position(of: id).map { held.parts(in: ($0..<Int64.max).first(Int64(count))) } ?? []
    }

    mutating func receive(byteCount count: Int, matchingHeldParts matches: Bool, from id: Int, now: Duration)
        -> [Action]
    {
        handle(at: now) { $0.store(Int64(count), matches: matches, from: id) }
    }

    /// A worker's reply has ended, or its request has failed.
    mutating func end(_ id: Int, with error: (any Error)?, now: Duration) -> [Action] {
        handle(at: now) { machine in
            if let error { machine.fail(id, with: error) } else { machine.complete(id) }
        }
    }

    mutating func retry(now: Duration) -> [Action] {
        handle(at: now) { $0.state = .fetching }
    }

    mutating func tick(now: Duration) -> [Action] {
        handle(at: now) { $0.planner.measure(now: now) }
    }

    /// An ordered sink has room for the bytes before `position`.
    mutating func extendWindow(to position: Int64, now: Duration) -> [Action] {
        handle(at: now) { $0.windowEnd = position }
    }

    private mutating func handle(at time: Duration, _ event: (inout DownloadMachine) -> Void) -> [Action] {
        guard state != .ended else { return [] }
        now = time
        event(&self)
        if state == .fetching, isDone { finish(.success(())) }
        if state == .fetching, needsLead { startLead() }
        if state == .fetching { startHelpers() }
        defer { actions = [] }
        return actions
    }

    // MARK: What is held

    private var held: ByteRanges { contents.held }
    private var version: FileVersion? { contents.provenance?.version }
    private var confirmedCount: Int64 { held.count - overlap.unconfirmed.count }
    private var isOrdered: Bool { settings.window != nil }
    private var canStartOver: Bool { !isOrdered || held.isEmpty }

    private var isDone: Bool {
        // A reply that has brought the last byte is read to its end first, since it may still turn out too long.
        let isReading = workers.count == 1 && workers.values.first?.placement != nil
        return staleness == nil && contents.isWhole && !overlap.isPending && !isReading
    }

    /// Why nothing from `source` can be joined to the held bytes; `nil` if something can.
    private func reasonNotToResume(from source: SourceInfo) -> String? {
        if let staleness { return staleness }
        return contents.provenance?.reasonNotToResume(from: source, settings)
    }

    private var trust: ResumeDecision.Trust {
        if settings.hasChecksum { return .checksum }
        return version?.validator == nil ? .overlap : .validator
    }

    /// Other connections' bytes are compared too, unless a hash will judge them or an ordered sink has no room to fetch them again.
    private mutating func requireOverlap(_ extent: OverlapCheck.Extent) {
        overlap.require(extent, of: held, furthest: !isOrdered && !settings.hasChecksum)
    }

    private mutating func describe(_ change: (inout Provenance) -> Void) {
        guard var provenance = contents.provenance else { return }
        change(&provenance)
        guard provenance != contents.provenance else { return }
        contents.provenance = provenance
        actions.append(.describe(provenance))
    }

    // MARK: Requests

    /// Bytes from an earlier run are always compared, since more may have happened than validators show.
    private mutating func resumeIfPossible() {
        guard let provenance = contents.provenance, reasonNotToResume(from: sources[0]) == nil else { return }
        let hasSameQuery = provenance.query == sources[0].query && provenance.version.path != nil
        requireOverlap(hasSameQuery ? .tail : .headAndTail)
        mostConfirmed = confirmedCount
        actions.append(.report(.resuming, reason: nil))
    }

    /// An ordered sink that is full has no worker, and its helpers start again when it has room.
    private var needsLead: Bool { workers.isEmpty && !(isOrdered && allowsHelpers) }

    private var allowsHelpers: Bool {
        guard servesRanges, settings.connections > 1, !overlap.isPending, let version, version.size != nil else {
            return false
        }
        // A helper's bytes have no held neighbours to be compared with, so only a hash or a sound validator will do.
        return settings.hasChecksum || (version.validator != nil && !version.hasFreshDate)
    }

    /// Starts the only connection: for the overlap and the first missing bytes, or else for the whole file.
    private mutating func startLead() {
        let source = sources[0]
        servesRanges = false
        if !held.isEmpty { staleness = reasonNotToResume(from: source) }
        if let staleness, !canStartOver { return giveUp(because: staleness) }
        guard staleness == nil, !held.isEmpty, let version else {
            return send(planner.add(0..<Int64.max, now: now), to: source, range: nil, isResuming: false)
        }
        if trust == .overlap || version.hasFreshDate { requireOverlap(.tail) }
        guard source.allowsRanges, !skipsForwardNext else {
            skipsForwardNext = false
            return send(planner.add(0..<Int64.max, now: now), to: source, range: nil, isResuming: true)
        }
        let compared = overlap.next
        let start = compared?.upperBound ?? held.firstMissing(from: 0)
        let end = overlap.unconfirmed.ranges.count > 1 ? start : held.firstHeld(from: start)
        let range = RangeRequest(start: compared?.lowerBound ?? start, end: end < version.size ?? .max ? end : nil)
        send(planner.add(start..<end, now: now), to: source, range: range, isResuming: true)
    }

    private mutating func startHelpers() {
        guard allowsHelpers, let size = version?.size else { return }
        if !isTicking { actions.append(.startTicking) }
        isTicking = true
        guard !settings.waitsForPace || paceCallsForHelp else { return }
        while let assignment = planner.assign(held: held, size: size, windowEnd: windowEnd, now: now) {
            let source = sources.min { load(of: $0) < load(of: $1) } ?? sources[0]
            // A closed range, so that a server that meters what is asked for does not count too much.
            let range = RangeRequest(start: assignment.range.lowerBound, end: assignment.range.upperBound)
            send(assignment, to: source, range: range, isResuming: true)
        }
    }

    /// Hashing can follow only the front of a file. Near its own speed, ranges further on would only leave it behind.
    private var paceCallsForHelp: Bool {
        let isHashed = settings.hasChecksum || version?.digest != nil
        return planner.knowsPace && !(isHashed && planner.hasWorker(fasterThan: 256e6))
    }

    private func load(of source: SourceInfo) -> Int { workers.values.count { $0.source.name == source.name } }

    private mutating func send(
        _ assignment: RangePlanner.Assignment, to source: SourceInfo, range: RangeRequest?, isResuming: Bool
    ) {
        var asked: ResumeDecision.Resumption?
        var range = range
        if isResuming, let version {
            asked = .init(version: version, offset: range?.start ?? 0, trust: trust, skipsForward: isOrdered)
            if trust == .validator { range?.ifRange = version.validator }
        }
        workers[assignment.id] = Worker(source: source, asked: asked, hasAskedForRange: range != nil)
        actions.append(.send(worker: assignment.id, source: source.index, range: range))
    }

    // MARK: Replies

    private mutating func judge(_ head: ResponseHead, from id: Int) {
        guard let worker = workers[id] else { return }
        let decision: ResumeDecision
        do {
            decision = try ResumeDecision(head, resuming: worker.asked)
        } catch {
            return fail(id, with: error)
        }
        // While others carry on, an odd reply says more about this connection or mirror than about the file.
        guard workers.count == 1 else {
            guard case .carryOn(let placement, let isConfirmed) = decision, mayHelp(with: placement) else {
                dismiss(id)
                return noteRefusal(by: worker.source)
            }
            return join(id, at: placement, isConfirmed: isConfirmed, head: head)
        }
        switch decision {
        case .carryOn(let placement, let isConfirmed):
            carryOnAlone(id, at: placement, isConfirmed: isConfirmed, head: head)
        case .begin(let placement, let reason):
            begin(id, at: placement, because: reason, head: head)
        case .complete:
            dismiss(id)
            describe { [held] in $0.version.size = held.prefixLength }
        case .startOver where !canStartOver && worker.hasAskedForRange:
            dismiss(id)
            servesRanges = false
            skipsForwardNext = true
        case .startOver(let reason):
            dismiss(id)
            startOver(because: reason)
        }
    }

    private func mayHelp(with placement: ResumeDecision.Placement) -> Bool {
        placement.isRange && (settings.hasChecksum || version?.hasMoved(to: placement.version) == false)
    }

    /// Validators can collide, so a reply from another path must first send both ends of the held bytes again.
    private mutating func carryOnAlone(
        _ id: Int, at placement: ResumeDecision.Placement, isConfirmed: Bool, head: ResponseHead
    ) {
        let hasMoved = version?.hasMoved(to: placement.version) == true
        defer { wasAnsweredByOwnPath = !hasMoved }
        if hasMoved, wasAnsweredByOwnPath, overlap.hasRequiredHead, !settings.hasChecksum {
            // What the old path has confirmed says nothing of this one. While they take turns, only one reply can show it all.
            overlap = OverlapCheck()
            skipsForwardNext = placement.start > 0
            countRestart(because: "The redirect has led to another file.")
        }
        if hasMoved { requireOverlap(.headAndTail) }
        // A file that fails its checksum is fetched again. What has gone into a pipe cannot be.
        if isOrdered, !isConfirmed { requireOverlap(.tail) }
        guard state == .fetching, placement.start <= overlap.next?.lowerBound ?? .max else { return dismiss(id) }
        workers[id]?.movesFile = true
        join(id, at: placement, isConfirmed: isConfirmed, head: head)
        moveFileIfConfirmed(to: id)
    }

    private mutating func join(_ id: Int, at placement: ResumeDecision.Placement, isConfirmed: Bool, head: ResponseHead)
    {
        let isValidated = isConfirmed && workers[id]?.source.name == contents.provenance?.source
        let joining: Provenance.Joining = settings.hasChecksum ? .checksum : .overlap
        describe { provenance in
            if !isValidated { provenance.joining = joining }
            provenance.version.size = provenance.version.size ?? placement.version.size
            guard isValidated, provenance.version.digest == nil else { return }
            provenance.version.digest = placement.version.digest
            provenance.version.digestHeader = placement.version.digestHeader
        }
        open(id, at: placement, head: head)
    }

    private mutating func moveFileIfConfirmed(to id: Int) {
        guard !overlap.isPending, let worker = workers[id], worker.movesFile else { return }
        workers[id]?.movesFile = false
        describe { provenance in
            provenance.version.path = worker.placement?.version.path
            provenance.query = worker.source.query
        }
    }

    private mutating func begin(
        _ id: Int, at placement: ResumeDecision.Placement, because reason: String?, head: ResponseHead
    ) {
        if let reason { startOver(because: reason) }
        guard state == .fetching, let source = workers[id]?.source else { return }
        var fresh = placement.version
        // A reply that only the connection's end delimits must still reach the size that is known for this version.
        if !placement.isDelimited, contents.provenance?.source == source.name, let version,
            !version.isContradicted(by: fresh)
        {
            fresh.size = version.size
        }
        replaceContents(by: Provenance(source: source.name, query: source.query, version: fresh))
        if let reason = staleness.moveOut() { actions.append(.report(.startingOver, reason: reason)) }
        planner.restart(id)
        open(id, at: placement, head: head)
    }

    private mutating func replaceContents(by provenance: Provenance) {
        contents = SinkContents(provenance: provenance)
        overlap = OverlapCheck()
        actions.append(.begin(provenance))
    }

    private mutating func open(_ id: Int, at placement: ResumeDecision.Placement, head: ResponseHead) {
        workers[id]?.placement = placement
        workers[id]?.position = placement.start
        let offersRanges = placement.isRange || head.headers.list("Accept-Ranges").contains("bytes")
        servesRanges = offersRanges && workers[id]?.source.allowsRanges == true
        for relieved in planner.open(id, span: placement.start..<(placement.end ?? .max), held: held) {
            dismiss(relieved)
        }
    }

    // MARK: Bytes

    private mutating func store(_ count: Int64, matches: Bool, from id: Int) {
        guard let worker = workers[id], let placement = worker.placement,
            let share = planner.share(of: id, held: held)
        else { return }
        let limit = min(placement.end ?? .max, version?.size ?? .max)
        guard count <= limit - worker.position else { return refuseExcess(from: worker.source) }
        guard matches else { return noteMismatch(id, from: worker.source) }

        let span = (worker.position..<max(worker.position, share.upperBound)).first(count)
        let confirmedBefore = confirmedCount
        overlap.confirm(span)
        moveFileIfConfirmed(to: id)
        for gap in held.gaps(in: span.clamped(to: share)) {
            contents.held.insert(gap)
            overlap.expire()
            actions.append(.write(gap))
        }
        planner.advance(id, by: span.count)
        workers[id]?.position = span.upperBound
        if confirmedCount > confirmedBefore { workers[id]?.isUseful = true }
        if confirmedCount > mostConfirmed {
            mostConfirmed = confirmedCount
            hasProgressed = true
            restartsWithoutProgress = 0
        }

        // A helper that waited for room might have the only connection that earlier bytes could come by.
        let hasRunAhead = span.upperBound >= windowEnd && span.upperBound > held.prefixLength
        // A reply that ends with the share is read to its end, so that its connection can be used again.
        if span.upperBound >= share.upperBound || hasRunAhead, span.upperBound < limit { complete(id) }
    }

    private mutating func refuseExcess(from source: SourceInfo) {
        let reason = "\(source.peer) sent more bytes than it announced."
        if let provenance = contents.provenance, canStartOver {
            replaceContents(by: provenance)
        } else {
            staleness = reason
        }
        finish(.failure(HTTPError.protocolViolation(reason)))
    }

    private mutating func noteMismatch(_ id: Int, from source: SourceInfo) {
        dismiss(id)
        guard workers.isEmpty else { return noteRefusal(by: source) }
        startOver(because: "The server's bytes differ from those that came before.")
    }

    // MARK: Endings

    /// A worker has reached the end of its reply or of its share.
    private mutating func complete(_ id: Int) {
        guard let worker = workers[id], let placement = worker.placement else { return }
        dismiss(id)
        if placement.end == nil, version?.size == nil, worker.position == held.count {
            return describe { $0.version.size = worker.position }
        }
        // A server may send less of a range than was asked for. That is no failure while it leads somewhere.
        let isPartial = placement.isRange || worker.position < placement.end ?? 0
        let canCarryOn = worker.source.allowsRanges && reasonNotToResume(from: worker.source) == nil
        guard !isDone, !(worker.isUseful && isPartial && canCarryOn) else { return }
        recover(from: .connectionLost("The reply from \(worker.source.peer) ended before the file did."), of: worker)
    }

    private mutating func fail(_ id: Int, with error: any Error) {
        guard let worker = workers[id] else { return }
        dismiss(id)
        guard let error = error as? HTTPError, !error.isTotalTimeout else { return finish(.failure(error)) }
        if !isDone { recover(from: error, of: worker) }
    }

    /// Only the failure of the last connection costs a try.
    private mutating func recover(from error: HTTPError, of worker: Worker) {
        if !workers.isEmpty || (sources.count > 1 && !worker.isUseful) {
            if !worker.isUseful { noteRefusal(by: worker.source) }
            return
        }
        if !canStartOver, let reason = reasonNotToResume(from: sources[0]) {
            return giveUp(because: "\(error.reason) \(reason)")
        }
        state = .waitingToRetry
        servesRanges = false
        overlap.expire()
        actions.append(.waitToRetry(after: error, source: worker.source.index, hasProgressed: hasProgressed))
        hasProgressed = false
    }

    private mutating func noteRefusal(by source: SourceInfo) {
        if sources.contains(where: { $0.name != source.name }) {
            sources.removeAll { $0.name == source.name }
        } else {
            sources = [source]
            planner.noteRefusal(now: now)
        }
    }

    private mutating func startOver(because reason: String) {
        staleness = reason
        servesRanges = false
        guard canStartOver else { return giveUp(because: reason) }
        countRestart(because: reason)
    }

    private mutating func countRestart(because reason: String) {
        restartsWithoutProgress += 1
        if restartsWithoutProgress - 1 > settings.restartLimit {
            giveUp(because: "\(reason.dropLast()), again and again.")
        }
    }

    private mutating func giveUp(because reason: String) { finish(.failure(HTTPError.connectionLost(reason))) }

    private mutating func finish(_ result: Result<Void, any Error>) {
        for id in workers.keys.sorted() { dismiss(id) }
        state = .ended
        actions.append(.finish(result))
    }

    private mutating func dismiss(_ id: Int) {
        workers[id] = nil
        planner.retire(id, now: now)
        actions.append(.cancel(worker: id))
    }
}
