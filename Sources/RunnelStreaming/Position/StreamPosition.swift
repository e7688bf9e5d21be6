import RunnelCore
import RunnelFiles

/// A feed's position in a file, so that a later run carries on from it.
///
/// The file is locked while this is open, and saved within a second of each move. After a crash the events since the
/// last save come again. With an output file that makes them exactly once: what was appended past the saved position
/// is cut off when the position is opened, so nothing else may write to that file.
public final class StreamPosition: Sendable {
    private struct Place {
        var lastEventID: String
        var outputLength: Int64
        /// The output may hold part of a write past `outputLength`.
        var isTorn: Bool = false
        var opening: PositionRecord.Opening?
    }

    private struct Files {
        let path: String
        let lock: File
        let output: (writer: File, reader: File)?

        /// The output goes to disk first, so the record never claims bytes that are not there.
        func save(_ place: Place, isFinal: Bool = false) throws {
            var record: PositionRecord = PositionRecord(lastEventID: place.lastEventID)
            if let output {
                try output.writer.sync()
                if !isFinal || place.isTorn {
                    record.output = try .init(of: output.reader, length: place.outputLength, opening: place.opening)
                }
            }
            try record.save(to: path)
        }
    }

    private let path: String
    private let files: Locked<Files?>
    private let place: Locked<Place>
    private let checkpointer: Checkpointer

    /// Opens or starts the position at `path`, which is `firstEventID` if nothing has been saved.
    public init(
        path: String, output outputPath: String? = nil, firstEventID: String = "",
        clock: any Clock<Duration> = ContinuousClock()
    ) throws {
        let lock: File = try File.locked(File.lockPath(for: path))
        let files: Files
        let start: Place
        do {
            let record: PositionRecord = try Self.load(path) ?? PositionRecord(lastEventID: "")
            files = Files(
                path: path, lock: lock, output: try outputPath.map { try Self.open($0, beside: path, by: record) })
            start = Place(
                lastEventID: record.lastEventID.isEmpty ? firstEventID : record.lastEventID,
                outputLength: try files.output?.writer.status().size ?? 0)
            try files.save(start)
        } catch {
            lock.removeAndUnlock()
            throw error
        }
        self.path = path
        self.files = Locked(files)
        place = Locked(start)
        checkpointer = Checkpointer(clock: clock) { [place] in try files.save(place.current) }
    }

    deinit { try? close() }

    /// Where to carry on from: pass it as ``StreamOptions/lastEventID``.
    public var lastEventID: String { place.current.lastEventID }

    /// Moves to `eventID`, after appending `bytes` to the output file. Call it once an event has been dealt with.
    public func advance(to eventID: String, appending bytes: Data = Data()) throws {
        try files.withLock { files in
            guard let files, !place.current.isTorn else {
                throw FileError(.unwritable, path, because: "the position is closed, or a write has failed")
            }
            guard bytes.isEmpty || files.output != nil else {
                throw FileError(.unwritable, path, because: "the position has no output file")
            }
            guard !bytes.isEmpty || eventID != lastEventID else { return }
            if !bytes.isEmpty, place.current.outputLength == 0 {
                // An empty file has no tail to be known by.
                place.withLock { $0.opening = PositionRecord.Opening(of: bytes) }
                try checkpointer.exclusively { try files.save(place.current) }
            }
            do {
                try files.output?.writer.write(bytes)
            } catch {
                place.withLock { $0.isTorn = true }
                throw error
            }
            place.withLock { ($0.lastEventID, $0.outputLength) = (eventID, $0.outputLength + Int64(bytes.count)) }
            try checkpointer.noteChange()
        }
    }

    /// Saves the position and releases the lock. Releasing this object does the same, but cannot report a failure.
    public func close() throws {
        guard let files = files.replace(with: nil) else { return }
        defer {
            files.output?.writer.unlock()
            files.lock.removeAndUnlock()
        }
        try checkpointer.stop()
        var last: Place = place.current
        if last.isTorn, (try? files.output?.writer.truncate(to: last.outputLength)) != nil { last.isTorn = false }
        try files.save(last, isFinal: true)
    }

    private static func load(_ path: String) throws -> PositionRecord? {
        switch try PositionRecord.load(from: path) {
        case .missing: return nil
        case .found(let record): return record
        // Starting over would repeat the whole feed, and the path may be some other file of the user's.
        case .damaged:
            throw FileError(.unreadable, path, because: "it is not a saved position; remove it to start over")
        }
    }

    private static func open(_ path: String, beside recordPath: String, by record: PositionRecord) throws -> (
        File, File
    ) {
        guard FileStatus(path: path)?.isRegular != false else {
            throw FileError(.unwritable, path, because: "exactly-once output needs a regular file")
        }
        let writer: File = try File(path, .append)
        let reader: File = try File(path, .read)
        guard try writer.status().inode != FileStatus(path: recordPath)?.inode else {
            throw FileError(.unwritable, path, because: "the output and the position need a file each")
        }
        try writer.lock()
        if let output = record.output, try output.describes(reader) { try writer.truncate(to: output.length) }
        return (writer, reader)
    }
}
