import RunnelCore

/// Downloads over any transport. Each try passes through it anew, and so through a client's middleware.
package struct FileDownloader: Downloader {
    private let transport: any Transport
    private let clock: any Clock<Duration>

    package init(transport: any Transport, clock: any Clock<Duration> = ContinuousClock()) {
        self.transport = transport
        self.clock = clock
    }

    package func download(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile {
        guard !request.headers.contains(.range), request.method != .head else {
            throw HTTPError.invalidRequest("A download fetches a whole file, so it takes no Range header and no HEAD.")
        }
        var request: Request = request
        request.startDeadline(on: clock)
        return try await ProgressQueue.relay(to: progress) { report in
            let context: DownloadContext = DownloadContext(
                options: options, transport: transport, clock: clock, report: report)
            return try await DownloadJob(
                try Source.all(for: request, options: options), to: destination, context: context
            ).run()
        }
    }
}

extension Client: Downloader {
    /// Downloads to `NAME.part`, and renames that to `NAME` once it is whole and verified.
    public func download(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile {
        try await FileDownloader(transport: self, clock: clock)
            .download(located(request, for: .transfer), to: destination, options: options, progress: progress)
    }
}
