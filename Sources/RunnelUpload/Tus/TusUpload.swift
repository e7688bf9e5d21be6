import RunnelCore

/// One file on its way to a tus server.
final class TusUpload {
    private let path: String
    private let file: FileStatus
    private let server: TusServer
    private let options: TusOptions
    private let store: TusStore
    private let meter: Locked<ProgressMeter>
    private var schedule: RetrySchedule
    private var url: String?
    /// What the server holds; `nil` when it must be asked.
    private var offset: Int64?
    private var highestOffset: Int64 = 0

    init(path: String, server: TusServer, options: TusOptions, meter: ProgressMeter) throws {
        _ = try RequestBody.file(path)
        (self.path, self.server, self.options, self.meter) = (path, server, options, Locked(meter))
        file = try File(path, .read).status()
        store = try TusStore(folder: options.stateFolder, file: path, creation: server.creation.target)
        // The offset in each PATCH makes it safe to repeat, and a creation that is repeated only leaves an empty upload.
        schedule = RetrySchedule(options.retry)
        schedule.policy.repeatsAnyMethod = true
        schedule.policy.statuses.formUnion([.conflict, 423])
        self.meter.withLock { ($0.path, $0.total) = (path, file.size) }
    }

    func run() async throws -> String {
        if let record = try store.load() {
            if record.size == file.size, record.modified == file.modified.timeIntervalSince1970 {
                url = record.url
            } else {
                enter(.startingOver, because: "The file has changed.")
            }
        }
        var isEarlierRuns: Bool = url != nil
        while true {
            do {
                if let url = try await step(isEarlierRuns: isEarlierRuns) { return url }
            } catch  where url != nil && TusServer.isGone(error, orForbidden: isEarlierRuns) {
                (url, offset) = (nil, nil)
                // An upload that expired between two runs is no failure. One that keeps vanishing is.
                if !isEarlierRuns { try await wait(after: error, as: HTTPError.connectionLost("The upload has gone.")) }
                enter(.startingOver, because: "The server no longer has the upload.")
            } catch {
                offset = nil
                try await wait(after: error, as: error)
                continue
            }
            isEarlierRuns = false
        }
    }

    /// Makes one request. Returns the URL once the server holds the whole file.
    private func step(isEarlierRuns: Bool) async throws -> String? {
        guard let url else {
            let name: String = path.lastComponent
            let known: [String: String] = [
                "filename": name, "filetype": (MediaType(fileName: name) ?? .binary).essence,
            ]
            let created: String = try await server.create(
                size: file.size, metadata: known.merging(options.metadata) { $1 })
            try await store.save(
                TusRecord(url: created, size: file.size, modified: file.modified.timeIntervalSince1970))
            self.url = created
            note(0)
            return nil
        }
        guard let offset else {
            guard let held = try await server.offset(of: url, size: file.size) else {
                guard isEarlierRuns else {
                    throw HTTPError.protocolViolation("The server has changed the upload's length.")
                }
                self.url = nil
                return nil
            }
            note(held, isLate: true)
            if isEarlierRuns { enter(.resuming) }
            return nil
        }
        guard let now = FileStatus(path: path), now.size == file.size, now.modified == file.modified else {
            throw FileError(.unreadable, path, because: "it changed while it was sent")
        }
        guard offset < file.size else {
            try store.remove()
            enter(.finished)
            return url
        }
        let end: Int64 = offset + min(file.size - offset, Int64(max(1, options.chunkSize ?? .max)))
        let held: Int64 = try await server.append(
            RequestBody.file(path, range: offset..<end).reporting(to: meter, from: offset), to: url, at: offset)
        guard held > offset else { throw HTTPError.connectionLost("The server took none of the bytes that were sent.") }
        note(held)
        return nil
    }

    private func note(_ held: Int64, isLate: Bool = false) {
        offset = held
        meter.withLock { $0.completed = held }
        guard held > highestOffset else { return }
        highestOffset = held
        schedule.noteProgress(isLate: isLate)
    }

    /// Counts a try by `cause` and waits. Throws `error` if there is none left.
    private func wait(after error: any Error, as cause: any Error) async throws {
        var delay: Duration? = schedule.delay(after: cause, sending: server.creation)
        // Only the server knows whether the last try gained anything.
        if delay == nil, schedule.policy.limit > 0, schedule.policy.allowsRepeating(server.creation, after: cause),
            let url,
            let held = try? await server.offset(of: url, size: file.size)
        {
            note(held)
            delay = schedule.delay(after: cause, sending: server.creation)
        }
        try Task.checkCancellation()
        guard let delay else { throw error }
        enter(.waiting, because: (error as? HTTPError)?.reason)
        try await server.creation.pause(for: delay, on: server.clock)
    }

    private func enter(_ phase: TransferProgress.Phase, because reason: String? = nil) {
        meter.withLock { $0.enter(phase, because: reason) }
    }
}
