import RunnelCore

/// Downloads over any transport. Each try passes through it anew, and so through a client's middleware.
public struct FileDownloader: Downloader {
    private let transport: any Transport
    private let clock: any Clock<Duration>

    /// Makes a downloader. `clock` times the waits between tries, the reports and the saves.
    public init(transport: any Transport, clock: any Clock<Duration> = ContinuousClock()) {
        self.transport = transport
        self.clock = clock
    }

    /// Downloads to `NAME.part`, and renames that to `NAME` once it is whole.
    public func download(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile {
        try await DownloadJob(
            request, to: destination, options: options, transport: transport, clock: clock, progress: progress
        )
        .run()
    }
}

extension Client: Downloader {
    /// Downloads to `NAME.part`, and renames that to `NAME` once it is whole.
    public func download(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile {
        try await FileDownloader(transport: self, clock: clock)
            .download(located(request, for: .transfer), to: destination, options: options, progress: progress)
    }
}
