import RunnelCore

/// A feed's position in a file, so that a later run carries on from it. Pass it to ``Feed/resuming(with:savingTo:)``.
///
/// The file is locked while this is open, and saved within a second of each move. After a crash the messages since the
/// last save come again. An output file that is written through the position still has each of them once. If that file
/// is renamed, deleted or truncated, the next write goes to the end of the file that is then at its path.
public final class StreamPosition: Sendable {
    private enum Phase { case open, failed, closed }

    private let path: String
    /// Locked for the length of a move.
    private let phase: Locked<Phase> = Locked(.open)
    /// Locked only to copy or replace it, so that a save in the background holds up no move.
    private let files: Locked<PositionFiles>
    /// The place after the message that the loop's body has now.
    private let staged: Locked<FeedPlace?> = Locked(nil)
    /// Whether nothing has moved since the last call of `save`.
    private let isSaved: Locked<Bool> = Locked(false)
    private let checkpointer: Checkpointer

    /// Opens or starts a position, perhaps with an output file that nothing else writes to.
    ///
    /// After a crash, what was appended to the output past the saved position is cut off here.
    ///
    /// - Parameters:
    ///   - path: The file for the position.
    ///   - outputPath: The file to append to.
    ///   - firstEventID: The position to start from if none has been saved.
    ///   - clock: Measures the time between saves.
    /// - Throws: `FileError` if another process holds either file, or `path` is some other file.
    public convenience init(
        path: String, output outputPath: String? = nil, firstEventID: String = "",
        clock: any Clock<Duration> = ContinuousClock()
    ) throws {
        let files = try PositionFiles(path: path, output: outputPath, isOutputShared: false, firstEventID: firstEventID)
        self.init(path: path, files: files, clock: clock)
    }

    /// Opens or starts a position, with an output file that other programs may append lines to.
    ///
    /// No line is ever cut from that file. Where a crash has left messages past the saved position, they are recognised by
    /// their bytes when they come again. So a message must give the same bytes each time, and be appended on its own.
    ///
    /// - Parameters:
    ///   - path: The file for the position.
    ///   - outputPath: The file to append to.
    ///   - firstEventID: The position to start from if none has been saved.
    ///   - clock: Measures the time between saves.
    /// - Throws: `FileError` if another position holds either file, or `path` is some other file.
    public convenience init(
        path: String, sharedOutput outputPath: String, firstEventID: String = "",
        clock: any Clock<Duration> = ContinuousClock()
    ) throws {
        let files = try PositionFiles(path: path, output: outputPath, isOutputShared: true, firstEventID: firstEventID)
        self.init(path: path, files: files, clock: clock)
    }

    private init(path: String, files start: PositionFiles, clock: any Clock<Duration>) {
        self.path = path
        files = Locked(start)
        checkpointer = Checkpointer(clock: clock) { [files] in try files.current.save() }
    }

    deinit { try? close() }

    /// The latest position; empty while there is none.
    public var lastEventID: String { files.withLock { $0.place.position } }

    /// Moves past the element that the loop over a resuming feed has now, after appending `bytes` to the output file.
    ///
    /// The loop moves the position by itself when it asks for the next element. Call this to write to the output file,
    /// or before a `break`.
    public func markHandled(appending bytes: Data = Data()) throws {
        let place = staged.replace(with: nil)
        guard place != nil || !bytes.isEmpty else { return }
        try move(appending: bytes) { $0 = place ?? $0 }
    }

    /// Moves to `eventID`, after appending `bytes` to the output file.
    ///
    /// This is for a loop that keeps its position itself, and passes ``lastEventID`` in its ``StreamOptions``.
    public func advance(to eventID: String, appending bytes: Data = Data()) throws {
        try move(appending: bytes) { $0.move(to: eventID) }
    }

    /// Returns when the position is on disk, for work that must not be repeated after a crash.
    public func save() async throws {
        try await Blocking.run { [self] in
            try phase.withLock { phase in
                try requireOpen(phase)
                guard !isSaved.current else { return }
                try saveNow()
                isSaved.replace(with: true)
            }
        }
    }

    /// Saves the position and releases the lock. Releasing this object does the same, but cannot report a failure.
    public func close() throws {
        guard phase.replace(with: .closed) != .closed else { return }
        let last = files.current
        defer { last.unlock() }
        try checkpointer.stop()
        try last.saveAtEnd()
    }

    // MARK: A tracker's side

    /// Whether each message must be appended on its own, to be compared with what a crash has left in the output.
    package var isCatchingUp: Bool { files.withLock { $0.log?.isCatchingUp ?? false } }

    /// Returns the place to start from, and forgets an element that an earlier loop did not handle.
    func beginRun() -> FeedPlace {
        staged.replace(with: nil)
        return files.current.place
    }

    /// Notes which feed this is the position of. Returns the one that it was saved for, if that is another.
    func adopt(feed: String) -> String? {
        files.withLock { files in
            defer { files.feed = feed }
            // A socket's URL may be written with ws or with http.
            return files.feed.flatMap { Target($0).overHTTP == Target(feed).overHTTP ? nil : $0 }
        }
    }

    func stage(_ place: FeedPlace) { staged.replace(with: place) }

    func advance(to place: FeedPlace, appending bytes: Data) throws { try move(appending: bytes) { $0 = place } }

    // MARK: Moving

    private func move(appending bytes: Data, _ change: (inout FeedPlace) -> Void) throws {
        try phase.withLock { phase in
            try requireOpen(phase)
            let before = files.current
            var place = before.place
            change(&place)
            guard !bytes.isEmpty || place != before.place else { return }
            isSaved.replace(with: false)
            var log = before.log
            if !bytes.isEmpty {
                guard let current = log else {
                    throw FileError(.unwritable, path, because: "the position has no output file")
                }
                // Until it has succeeded, since a later write would leave a gap.
                phase = .failed
                log = try append(bytes, to: current)
                phase = .open
            }
            files.withLock { files in
                files.place = place
                files.log = log
            }
            try files.current.saveDraft()
            try checkpointer.noteChange()
        }
    }

    /// Returns the log with `bytes` in it, which must be stored together with the place that they belong to.
    private func append(_ bytes: Data, to log: OutputLog) throws -> OutputLog {
        var log = log
        let plan = try log.prepare(for: bytes)
        files.withLock { $0.log = log }
        if plan.needsSave {
            try files.current.saveDraft()
            try saveNow()
        }
        do {
            try log.append(bytes, by: plan)
        } catch {
            files.withLock { $0.log = log }
            throw error
        }
        return log
    }

    private func saveNow() throws { try checkpointer.exclusively { try files.current.save() } }

    private func requireOpen(_ phase: Phase) throws {
        guard phase == .open else {
            throw FileError(.unwritable, path, because: "the position is closed, or a write has failed")
        }
    }
}
