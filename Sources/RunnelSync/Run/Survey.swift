/// Finds the facts that cost a request or a pass over a file, several at a time. It changes nothing.
struct Survey: Sendable {
    let listing: SyncListing
    let copy: LocalCopy
    let client: Client
    let options: SyncOptions

    func plans(for files: [(file: WantedFile, facts: SyncFacts)]) async throws -> [(
        file: WantedFile, plan: Result<SyncPlan, any Error>
    )] {
        Array(zip(files.map(\.file), try await each(files) { try await plan(for: $0.file, $0.facts) }))
    }

    /// What each transfer would change.
    func previews(of transfers: [LocalCopy.Transfer]) async throws -> [(
        file: WantedFile, change: Result<SyncChange.Kind?, any Error>
    )] {
        Array(zip(transfers.map(\.file), try await each(transfers) { try await preview(of: $0) }))
    }

    private func plan(for file: WantedFile, _ given: SyncFacts) async throws -> SyncPlan {
        var facts = given
        while true {
            do throws(SyncFacts.Question) {
                return try SyncPlan(facts)
            } catch {
                facts.answers[error] =
                    switch error {
                    case .has(let fingerprint):
                        try await fingerprint.matches(fileAt: file.path.text.inFolder(copy.root))
                    case .isOnServer(let version): try await isOnServer(version, of: facts.entry)
                    }
            }
        }
    }

    private func isOnServer(_ version: String, of entry: SyncEntry) async throws -> Bool {
        var request = listing.request(entry)
        // As for the download, since a compressed reply has another ETag.
        request.options.decompresses = false
        request.options.retry = client.options.retry ?? options.download.retry
        // A date is compared here instead: a server would take a file that has got an older one for unchanged.
        if version.hasSuffix("\"") { request.headers["If-None-Match"] = version }
        for method in [HTTPMethod.head, .get] {
            request.method = method
            let response = try await client.sendUnchecked(request)
            // Reading to the end leaves the connection for the next request.
            if method == .head || response.head.status == 304 {
                _ = try await response.body.collect(upTo: 0)
            } else {
                response.body.discard()
            }
            if response.head.status == 304 { return true }
            if response.head.status == .ok { return response.head.versionTag == version }
        }
        // The download will meet the same failure, and report it.
        return false
    }

    private func preview(of transfer: LocalCopy.Transfer) async throws -> SyncChange.Kind? {
        let entry = listing.entries[transfer.file.index]
        let path = transfer.file.path.text.inFolder(copy.root)
        guard let status = FileStatus(linkAt: path) else { return .added }
        if status.isRegular, entry.checksum == nil, entry.size ?? status.size == status.size,
            let file = try ExistingFile(path: path)
        {
            let bytes = try client.resumingBytes(for: listing.request(entry), options: options.downloadOptions)
            if try await file.matches(bytes, onlyStart: false) { return nil }
        }
        guard options.overwrites || transfer.replaced != nil else { throw copy.localWork(at: transfer.file.path) }
        return .updated
    }

    /// The results are in the order of the inputs. Only a cancellation ends it.
    private func each<Input: Sendable, Output: Sendable>(
        _ inputs: [Input], _ work: @escaping @Sendable (Input) async throws -> Output
    )
        async throws -> [Result<Output, any Error>]
    {
        let rest = Locked(inputs.indices)
        let results = Locked([Result<Output, any Error>](repeating: .failure(CancellationError()), count: inputs.count))
        await withDiscardingTaskGroup { group in
            for _ in 0..<min(max(options.jobs, 1), inputs.count) {
                group.addTask {
                    while !Task.isCancelled, let index = rest.withLock({ $0.popFirst() }) {
                        let result: Result<Output, any Error>
                        do { result = .success(try await work(inputs[index])) } catch { result = .failure(error) }
                        results.withLock { $0[index] = result }
                    }
                }
            }
        }
        try Task.checkCancellation()
        return results.current
    }
}
