import RunnelCore

/// One file on its way to a tus server.
final class TusUpload {
    private static let smallestChunk: Int64 = 64 << 10
    /// A gateway's word that it has lost the server's reply.
    private static let lostReplyStatuses: Set<HTTPStatus> = [502, 503, 504]

    private let path: String
    private let file: FileStatus
    private let server: TusServer
    private let metadata: [String: String]
    private let store: TusStore
    private let meter: Locked<ProgressMeter>
    private var call: Call
    private var url: String?
    /// Whether `url` comes from an earlier run, and the server has not confirmed it yet.
    private var isResuming: Bool = false
    /// What the server holds; `nil` when it must be asked.
    private var offset: Int64?
    private var highestOffset: Int64 = 0
    /// The most bytes of one PATCH. A 413 lowers it.
    private var chunkSize: Int64
    /// The error for the file's last bytes, until the server says that it does not have them.
    private var failedLastPatch: ServerFailure?
    /// The same for an earlier run's last bytes.
    private var hadFailed: Bool = false
    /// Whether the server may still be at work on a PATCH whose reply was lost.
    private var hasLostReply: Bool = false

    init(
        path: String, creation: Request, options: TusOptions, client: Client,
        report: @escaping @Sendable (TransferProgress) -> Void
    ) throws {
        _ = try RequestBody.file(path)
        self.path = path
        metadata = options.metadata
        chunkSize = Int64(max(1, options.chunkSize ?? .max))
        file = try File(path, .read).status()
        server = TusServer(creation: creation, options: options, client: client)
        store = try TusStore(folder: options.stateFolder, file: path, creation: server.creation.target)
        call = Call(policy: server.policy, clock: client.clock)

        var meter = ProgressMeter(clock: client.clock, report: report)
        meter.path = path
        meter.total = file.size
        self.meter = Locked(meter)
    }

    /// Returns the upload's URL once the server has taken the whole file.
    func run() async throws -> String {
        try loadEarlierUpload()
        let url = try await transfer()
        // The server has the bytes and has failed to process them, as when its hook for finished uploads fails.
        if var failure = failedLastPatch {
            failure.remark = " for the file's last bytes, which it has but did not process"
            throw HTTPError.server(failure)
        }
        try store.remove()
        enter(.finished)
        return url
    }

    /// Returns once the server holds the whole file.
    private func transfer() async throws -> String {
        while true {
            do {
                if let url = try await step() { return url }
            } catch  where url != nil && TusServer.isGone(error, orForbidden: isResuming) {
                try await startOver(after: error)
            } catch {
                offset = nil
                try await waitToRetry(after: error)
            }
        }
    }

    private func loadEarlierUpload() throws {
        guard let record = try store.load() else { return }
        guard record.size == file.size, record.modified == file.modified.timeIntervalSince1970 else {
            return enter(.startingOver, because: "The file has changed.")
        }
        url = TusServer.secured(Target(record.url), as: server.creation.target)?.text
        isResuming = url != nil
        hadFailed = record.hasFailed == true
        if url == nil { enter(.startingOver, because: "The earlier upload's URL is not https.") }
    }

    /// Makes one request. Returns the URL when none is left to make.
    private func step() async throws -> String? {
        switch (url, offset) {
        case (nil, _):
            try await create()
        case (let url?, nil):
            try await askForOffset(of: url)
        case (let url?, let offset?):
            try checkFile()
            guard offset < file.size else { return url }
            try await append(to: url, at: offset)
        }
        return nil
    }

    private func create() async throws {
        let name = path.lastComponent
        let known = ["filename": name, "filetype": (MediaType(fileName: name) ?? .binary).essence]
        let created = try await server.create(size: file.size, metadata: known.merging(metadata) { $1 })
        failedLastPatch = nil
        hadFailed = false
        try await save(created)
        url = created
        hasLostReply = false
        move(to: 0)
    }

    private func save(_ url: String) async throws {
        try await store.save(
            TusRecord(
                url: url, size: file.size, modified: file.modified.timeIntervalSince1970,
                hasFailed: failedLastPatch.map { _ in true }))
    }

    private func askForOffset(of url: String) async throws {
        let held = try await server.offset(of: url, size: file.size)
        defer { isResuming = false }
        guard let held, !(hadFailed && held == file.size) else {
            guard isResuming else { throw HTTPError.protocolViolation("The server has changed the upload's length.") }
            self.url = nil
            return
        }
        if try await accept(report: held, of: url) { call.recordProgressOfFailedAttempt() }
        if isResuming { enter(.resuming) }
    }

    /// Takes the server's word on how much it holds. Returns whether that is more than ever before.
    private func accept(report held: Int64, of url: String) async throws -> Bool {
        if held < file.size, failedLastPatch.moveOut() != nil || hadFailed {
            hadFailed = false
            try await save(url)
        }
        if failedLastPatch != nil { try store.remove() }
        return move(to: held)
    }

    private func append(to url: String, at offset: Int64) async throws {
        let size = min(file.size - offset, chunkSize)
        let body = try RequestBody.file(path, range: offset..<offset + size).reporting(to: meter, from: offset)
        do {
            let held = try await server.append(body, to: url, at: offset)
            guard held > offset else {
                throw HTTPError.connectionLost("The server took none of the bytes that were sent.")
            }
            hasLostReply = false
            if move(to: held) { call.recordProgress() }
        } catch HTTPError.server(let failure) where !isLostReply(failure) {
            if offset + size == file.size {
                failedLastPatch = failure
                // At once, or a later run could find the upload complete and succeed.
                try await save(url)
            }
            guard failure.status == 413, size > Self.smallestChunk else { throw HTTPError.server(failure) }
            chunkSize = max(size / 2, Self.smallestChunk)
            self.offset = nil
        } catch {
            hasLostReply = true
            throw error
        }
    }

    /// After a lost reply, a conflict or a lock only says that the earlier PATCH has gone on.
    private func isLostReply(_ failure: ServerFailure) -> Bool {
        Self.lostReplyStatuses.contains(failure.status) || (hasLostReply && [409, 423].contains(failure.status))
    }

    private func checkFile() throws {
        guard FileStatus(path: path)?.hasSameContents(as: file) == true else { throw FileError.changed(path) }
    }

    /// Returns whether the server holds more than ever before.
    @discardableResult
    private func move(to held: Int64) -> Bool {
        offset = held
        meter.withLock { $0.completed = held }
        guard held > highestOffset else { return false }
        highestOffset = held
        return true
    }

    /// An upload that expired between two runs is no failure. One that keeps vanishing is.
    private func startOver(after error: any Error) async throws {
        url = nil
        offset = nil
        if !isResuming {
            let cause = HTTPError.connectionLost("The upload no longer exists.")
            guard call.allowsRetry(after: cause, sending: server.creation) else { throw error }
            try await call.waitToRetry(after: cause, sending: server.creation) { _ in announceWait(after: error) }
        }
        isResuming = false
        enter(.startingOver, because: "The server no longer has the upload.")
    }

    private func waitToRetry(after error: any Error) async throws {
        let mayPass = server.policy.limit > 0 && server.policy.allowsRepeating(server.creation, after: error)
        // Before giving up, ask what the server holds. Progress earns more retries, and a part can be resumed later.
        if !call.allowsRetry(after: error, sending: server.creation), mayPass || failedLastPatch != nil, let url,
            let held = try? await server.offset(of: url, size: file.size), try await accept(report: held, of: url)
        {
            call.recordProgress()
        }
        try Task.checkCancellation()
        try await call.waitToRetry(after: error, sending: server.creation) { _ in announceWait(after: error) }
    }

    private func announceWait(after error: any Error) { enter(.waiting, because: (error as? HTTPError)?.reason) }

    private func enter(_ phase: TransferProgress.Phase, because reason: String? = nil) {
        meter.withLock { $0.enter(phase, because: reason) }
    }
}
