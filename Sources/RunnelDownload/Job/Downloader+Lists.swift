import RunnelCore

extension Downloader {
    /// Downloads each request into `folder`, `jobs` at a time, and returns their results in order.
    ///
    /// All are tried, whatever becomes of the others. Of two that would have the same name, the later fails.
    /// `progress` and `completion` get the request's index.
    public func download(
        _ requests: [Request], into folder: String, jobs: Int = 4, options: DownloadOptions = DownloadOptions(),
        progress: @escaping @Sendable (Int, TransferProgress) -> Void = { _, _ in },
        completion: (Int, Result<DownloadedFile, any Error>) throws -> Void = { _, _ in }
    ) async throws -> [Result<DownloadedFile, any Error>] {
        let names: NameClaims = NameClaims()
        return try await withThrowingTaskGroup(of: (Int, Result<DownloadedFile, any Error>).self) { group in
            var waiting: ArraySlice<Request> = requests[...]
            var results: [Result<DownloadedFile, any Error>?] = Array(repeating: nil, count: requests.count)
            func startNext() {
                let index: Int = waiting.startIndex
                guard let request = waiting.popFirst() else { return }
                var options: DownloadOptions = options
                options.claim = { try await names.claim($0, for: index) }
                names.start(index, guess: FileName.choose(for: request.target))
                group.addTask { [options] in
                    defer { names.settle(index) }
                    do {
                        return (
                            index,
                            .success(
                                try await download(request, to: .folder(folder), options: options) {
                                    progress(index, $0)
                                })
                        )
                    } catch {
                        return (index, .failure(error))
                    }
                }
            }
            for _ in 0..<min(max(jobs, 1), requests.count) { startNext() }
            while let (index, result) = try await group.next() {
                if case .failure = result { try Task.checkCancellation() }
                results[index] = result
                try completion(index, result)
                startNext()
            }
            return results.compactMap { $0 }
        }
    }
}
