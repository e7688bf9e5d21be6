import RunnelKit

extension Command {
    static let download: Command = Command(
        name: "download", operands: "URL", summary: "Download a file. Running the same command again resumes it",
        examples: [
            "runnel download https://example.com/disk.img",
            "runnel download https://example.com/disk.img --dir images --limit-rate 10M",
            "runnel download https://example.com/latest -o disk.img --overwrite",
        ],
        groups: [
            OptionGroup(
                title: "The file",
                options: [.output, .folder, .overwrite, .connections, .progress, .remoteName, .continueAt])
        ] + OptionGroup.connecting,
        run: { try await DownloadCommand(context: $0).run() })
}

private struct DownloadCommand {
    let context: Context

    private var arguments: Arguments { context.arguments }

    func run() async throws {
        let request: Request = try await arguments.request(for: arguments.url())
        var described: Request = request
        described.options.decompresses = false
        let flags: [String] =
            ["--continue-at", "-"] + (arguments.text(.output).map { ["--output", $0] } ?? ["--remote-name"])
        let folder: [String] = arguments.text(.folder).map { ["--create-dirs", "--output-dir", $0] } ?? []
        try await context.connect(for: described, curlFlags: flags + folder) { try await download(request, by: $0) }
    }

    private func download(_ request: Request, by client: Client) async throws {
        let options: DownloadOptions = DownloadOptions(
            overwrites: arguments.has(.overwrite), retry: arguments.retryPolicy(defaultLimit: 5))
        let destination: DownloadDestination = try destination()
        let display: ProgressDisplay = ProgressDisplay(style: arguments.text(.progress), console: context.console)
        let file: DownloadedFile = try await display.show {
            try await client.download(request, to: destination, options: options, progress: display.update)
        }
        if file.wasCurrent, context.console.isTerminal { context.console.note("\(file.path) is current already.") }
        try Output().write(Array("\(file.path)\n".utf8))
    }

    private func destination() throws -> DownloadDestination {
        let folder: String? = arguments.text(.folder)
        guard let path = arguments.text(.output) else { return .folder(folder ?? "") }
        guard path != "-" else {
            throw Failure.usage("A download needs a file; runnel request writes to standard output.")
        }
        guard let folder, !path.hasPrefix("/") else { return .file(path) }
        return .file(folder + (folder.hasSuffix("/") ? "" : "/") + path)
    }
}
