import RunnelCore

/// A feed's position in a file, so that a later run carries on from it. Pass it to ``Feed/resuming(with:savingTo:)``.
///
/// The file is locked while this is open, and saved within a second of each move. After a crash the messages since the
/// last save come again. An output file that is written through the position still has each of them once.
public final class StreamPosition: Sendable {
    private struct State {
        var files: PositionFiles
        /// The place after the messages that the reader has now.
        var staged: FeedPlace?
        /// The number of moves at the last call of `save`.
        var savedMoves: Int = 0
        /// A later write would leave a gap.
        var hasFailed: Bool = false
        var isClosed: Bool = false
    }

    private let path: String
    private let adoptsOtherFeed: Bool
    /// It is never held during a save, so that one in the background holds up no move.
    private let state: Locked<State>
    private let checkpointer: Checkpointer

    /// Opens or starts a position, perhaps with an output file.
    ///
    /// Other programs may append lines to the output, and it may be renamed, deleted or truncated. The next write then
    /// goes to the end of the file that is at its path.
    ///
    /// - Parameters:
    ///   - path: The file for the position.
    ///   - output: The file that ``markHandled(appending:)`` appends to.
    ///   - adoptsOtherFeed: Whether a position that was saved for another URL is used. By default that is an error.
    ///   - clock: Measures the time between saves.
    /// - Throws: `FileError` if another position holds either file, or `path` is some other file.
    public init(
        path: String, output: String? = nil, adoptsOtherFeed: Bool = false,
        clock: any Clock<Duration> = ContinuousClock()
    ) throws {
        self.path = path
        self.adoptsOtherFeed = adoptsOtherFeed
        state = Locked(State(files: try PositionFiles(path: path, output: output)))
        checkpointer = Checkpointer(clock: clock) { [state] in try state.current.files.save() }
    }

    deinit { try? close() }

    /// The latest position; empty while there is none.
    public var lastEventID: String { state.withLock { $0.files.place.position } }

    /// Moves past what the reader of a resuming feed has now, after appending `bytes` to the output file.
    ///
    /// A loop moves the position by itself when it asks for the next element. Call this to write to the output file,
    /// or before a `break`. After a power cut, a message that the output has already is known by its bytes. So give the
    /// same bytes for it each time.
    public func markHandled(appending bytes: Data = Data()) throws {
        guard !bytes.isEmpty else {
            if let place = state.withLock({ $0.staged.moveOut() }) { try move(to: place) }
            return
        }
        let plan = try change { state in
            try state.files.takeOver()
            return try state.files.prepare(toAppend: bytes)
        }
        if plan.needsSave { try saveNow() }
        try change { try $0.files.append(plan, movingTo: $0.staged.moveOut() ?? $0.files.place) }
        try checkpointer.noteChange()
    }

    /// Returns when the position is on disk, for work that must not be repeated after a crash.
    public func save() async throws {
        guard let moves = try change({ $0.files.moves == $0.savedMoves ? nil : $0.files.moves }) else { return }
        try await Blocking.run { [self] in try saveNow() }
        state.withLock { $0.savedMoves = moves }
    }

    /// Saves the position and releases the lock. Releasing this object does the same, but cannot report a failure.
    public func close() throws {
        let last = state.withLock { state in
            defer { state.isClosed = true }
            return state
        }
        guard !last.isClosed else { return }
        defer { last.files.unlock() }
        try checkpointer.stop()
        if last.files.isTakenOver { try last.files.save(isLast: true) }
    }

    // MARK: A run's side

    /// Whether each message must be appended on its own, to be compared with what a power cut has left in the output.
    var isCatchingUp: Bool { state.withLock { $0.files.log?.isCatchingUp ?? false } }

    /// Returns the place to start from, and forgets what an earlier loop did not handle.
    func begin(feed: FeedIdentity?) throws -> FeedPlace {
        let files = state.current.files
        // A run that got nowhere, as with a mistyped URL, has nothing to lose.
        if let saved = files.identity, !adoptsOtherFeed, !files.place.position.isEmpty || !files.place.unhandled.isEmpty
        {
            try feed?.requireSame(as: saved, in: path)
        }
        return try change { state in
            state.staged = nil
            state.files.identity = feed ?? state.files.identity
            try state.files.takeOver()
            return state.files.place
        }
    }

    /// Moves to `place`. ``markHandled(appending:)`` then moves on to `staging`.
    func move(to place: FeedPlace, staging: FeedPlace? = nil) throws {
        let hasMoved = try change { state in
            state.staged = staging
            guard place != state.files.place else { return false }
            state.files.move(to: place)
            return true
        }
        if hasMoved { try checkpointer.noteChange() }
    }

    private func change<Result>(_ body: (inout State) throws -> Result) throws -> Result {
        try state.withLock { state in
            guard !state.isClosed, !state.hasFailed else {
                throw FileError(.unwritable, path, because: "the position is closed, or a write has failed")
            }
            do {
                return try body(&state)
            } catch {
                state.hasFailed = true
                throw error
            }
        }
    }

    private func saveNow() throws { try checkpointer.exclusively { try state.current.files.save() } }
}
