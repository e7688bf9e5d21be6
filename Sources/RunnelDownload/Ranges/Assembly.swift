import RunnelCore

/// What the connections of one fetch share. Its lock is held while a chunk is stored, so the plan and the file agree.
final class Assembly: Sendable {
    /// A reply's bytes are not those on disk.
    struct Mismatch: Error {}
    /// A reply ran past its own length.
    struct Excess: Error {}

    struct State {
        var planner: RangePlanner
        var verifier: Verifier?
        /// Held bytes that a server must send again, before any are joined to them.
        var unconfirmed: Range<Int64> = 0..<0
        /// The most confirmed bytes that have ever been held, and whether that has grown since the last look.
        var record: Int64 = 0
        var hasProgressed: Bool = false
        /// The workers that have brought anything of use.
        var useful: Set<Int> = []
    }

    let state: Locked<State>

    private let partial: PartialFile
    private let meter: Locked<ProgressMeter>

    init(partial: PartialFile, planner: RangePlanner, meter: Locked<ProgressMeter>) {
        self.partial = partial
        self.meter = meter
        state = Locked(State(planner: planner))
    }

    /// Stores a reply up to the end of the worker's share. Returns the position that it reached.
    func receive(_ body: ResponseBody, at placement: ResumeDecision.Placement, worker id: Int) async throws -> Int64 {
        let limit: Int64 = min(placement.end ?? .max, partial.version?.size ?? .max)
        var position: Int64 = placement.start
        for try await chunk in body {
            guard Int64(chunk.count) <= limit - position else { throw Excess() }
            let (count, isShareDone): (Int, Bool) = try state.withLock {
                try store(chunk, at: position, worker: id, state: &$0)
            }
            position += Int64(count)
            // A reply that ends with the share is read to its end, so that its connection can be used again.
            if isShareDone, position < limit { break }
        }
        return position
    }

    private func store(_ chunk: Data, at position: Int64, worker id: Int, state: inout State) throws -> (
        count: Int, isShareDone: Bool
    ) {
        let before: ByteRanges = partial.held
        guard let share = state.planner.share(of: id, held: before) else { throw CancellationError() }
        let piece: Data = chunk.prefix(Int(clamping: max(0, share.upperBound - position)))
        let end: Int64 = position + Int64(piece.count)
        guard try partial.store(piece, at: position, writing: share) else { throw Mismatch() }
        state.planner.advance(id, by: piece.count)

        let confirmedBefore: Int64 = before.count - state.unconfirmed.length
        if (position..<end).contains(state.unconfirmed.lowerBound) {
            state.unconfirmed = min(end, state.unconfirmed.upperBound)..<state.unconfirmed.upperBound
        }
        let held: Int64 = partial.held.count
        if held - state.unconfirmed.length > confirmedBefore { state.useful.insert(id) }
        if held - state.unconfirmed.length > state.record {
            (state.record, state.hasProgressed) = (held - state.unconfirmed.length, true)
        }
        state.verifier?.catchUp()
        meter.withLock { $0.advance(by: piece.count, to: held) }
        return (piece.count, end >= share.upperBound)
    }
}
