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

    func run(_ request: Request, to target: PathTarget, as path: String, options: DownloadOptions, by client: Client)
        async throws
    {
        let report: @Sendable (TransferProgress) -> Void = { [display, hasBytes] progress in
            var progress = progress
            progress.path = path
            if progress.completed > 0 { hasBytes.replace(with: true) }
            display.update(progress)
        }
        do {
            try await display.show {
                guard target == .descriptor(File.standardOutput.descriptor) else {
                    return _ = try await client.download(request, to: .file(path), options: options, progress: report)
                }
                try await print(client.resumingBytes(for: request, options: options, progress: report))
            }
        } catch let error as FileError where error.isBrokenPipe {
            throw Failure.readerGone
        } catch let error where hasBytes.current && !(error is CancellationError) {
            throw Failure(error).adding("the output is incomplete")
        }
    }

    private func print(_ body: ResponseBody) async throws {
        let output = context.standardOutput()
        for try await chunk in body { try await Blocking.runAbandoningIfCancelled { try output.write(chunk) } }
    }
}
