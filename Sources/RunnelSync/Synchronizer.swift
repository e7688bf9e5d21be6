/// A client that copies trees of files. `Client` is one; depend on this protocol to use a stub in tests.
public protocol Synchronizer: Sendable {
    /// Makes `folder` a verified copy of a source's tree, without overwriting or deleting local work.
    ///
    /// It returns only if the listing was complete and every wanted file is there. After a cancellation or a crash, the
    /// same call carries on, even in the middle of a file.
    ///
    /// ```swift
    /// var options = SyncOptions()
    /// options.includes = ["*.safetensors", "*.json"]
    /// let summary = try await api.sync(HubSource("hf://owner/model"), to: "model", options: options)
    /// ```
    ///
    /// - Parameters:
    ///   - source: Lists the files.
    ///   - folder: Where they go. It is made if it is missing.
    ///   - options: Filters, what may be changed, and how files are downloaded.
    ///   - observer: Is told of changes and of progress, from several tasks.
    /// - Returns: What has been done.
    /// - Throws: ``SyncError``; `HTTPError` if the listing cannot be fetched; `FileError` if the folder is locked or
    ///   cannot be written.
    func sync(
        _ source: any SyncSource, to folder: String, options: SyncOptions,
        observer: @escaping @Sendable (SyncEvent) -> Void
    ) async throws -> SyncSummary
}

extension Synchronizer {
    /// Copies a tree without an observer.
    @discardableResult
    public func sync(_ source: any SyncSource, to folder: String, options: SyncOptions = SyncOptions()) async throws
        -> SyncSummary
    {
        try await sync(source, to: folder, options: options) { _ in }
    }
}

extension Client: Synchronizer {
    /// Makes `folder` a verified copy of a source's tree.
    public func sync(
        _ source: any SyncSource, to folder: String, options: SyncOptions,
        observer: @escaping @Sendable (SyncEvent) -> Void
    ) async throws -> SyncSummary {
        let copy = LocalCopy(at: folder, options: options, observer: observer)
        do {
            try await copy.open(for: source.name)
            var lister = self
            lister.options.retry = lister.options.retry ?? options.download.retry
            lister.middleware.append(Self.reportingRetries(to: observer))
            let scope = SyncScope(options)
            let listing = try await source.list(scope, by: lister)
            var fetcher = self
            // Before any log, so that it shows the requests as they are sent.
            fetcher.middleware.insert(contentsOf: listing.middleware, at: 0)
            let wanted = try scope.select(from: listing.entries, of: source.name)
            try await SyncRun(listing: listing, copy: copy, client: fetcher, options: options, observer: observer)
                .perform(wanted, in: scope)
        } catch {
            // The first failure is the one to report. The log still has what the record lacks.
            try? await copy.close()
            throw error
        }
        try await copy.close()
        return try await copy.verdict()
    }

    private static func reportingRetries(to observer: @escaping @Sendable (SyncEvent) -> Void) -> BuiltInMiddleware {
        let failures = Locked<[Target: any Error]>([:])
        return BuiltInMiddleware(at: .wire) { request, next in
            if let error = failures.withLock({ $0.removeValue(forKey: request.target) }) {
                observer(.retry(after: error))
            }
            do {
                return try await next(request)
            } catch {
                failures.withLock { $0[request.target] = error }
                throw error
            }
        }
    }
}
