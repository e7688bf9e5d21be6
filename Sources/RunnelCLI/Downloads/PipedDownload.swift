import RunnelKit

/// A download to standard output, a FIFO or a device. It prints no path, and ends quietly when its reader goes.
struct PipedDownload {
    let context: Context
    let display: ProgressDisplay

    private let hasBytes: Locked<Bool> = Locked(false)

    init(context: Context, display: ProgressDisplay) {
        self.context = context
        self.display = display
    }

    func run(_ item: DownloadItem, to target: PathTarget, options: DownloadOptions, by client: some Downloader)
        async throws
    {
        let path = item.expectedPath
        let report: @Sendable (TransferProgress) -> Void = { [display, hasBytes] progress in
            var progress = progress
            progress.path = path
            if progress.completed > 0 { hasBytes.replace(with: true) }
            display.update(progress)
        }
        do {
            try await display.show {
                guard target == .descriptor(File.standardOutput.descriptor) else {
                    return _ = try await client.download(item, options: options, progress: report)
                }
                var options = options
                (options.checksum, options.mirrors) = (item.checksum, item.mirrors)
                let body = try client.resumingBytes(for: item.request, options: options, progress: report)
                try await print(body, toItsEnd: options.checksum != nil || options.checksumList != nil)
            }
        } catch let error as FileError where error.isBrokenPipe {
            throw Failure.readerGone
        } catch let error where hasBytes.current && !(error is CancellationError) {
            throw Failure(error).adding("the output is incomplete")
        }
    }

    /// `tar` leaves before an archive's last bytes, which a checksum still needs.
    private func print(_ body: ResponseBody, toItsEnd: Bool) async throws {
        let output = toItsEnd ? Output() : context.standardOutput()
        var hasReader = true
        for try await chunk in body where hasReader {
            do {
                try await Blocking.runAbandoningIfCancelled { try output.write(chunk) }
            } catch let failure as Failure where failure.exitCode == .success && toItsEnd {
                hasReader = false
            }
        }
    }
}
