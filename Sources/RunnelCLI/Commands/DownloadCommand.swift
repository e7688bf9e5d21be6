import RunnelKit

extension Command {
    static let download: Command = Command(
        name: "download", operands: "URL...", summary: "Download files; run the same command again to resume",
        details: [
            "A file gets its name only once it is complete and verified, and its path is then printed. Files that "
                + "are up to date are not downloaded again."
        ],
        examples: [
            "runnel download https://example.com/disk.img",
            "runnel download https://example.com/data.tar.gz --connections 8 --checksum sha256:HEX -o - | tar -xz",
            "runnel download --manifest https://example.com/model/SHA256SUMS --dir model",
        ],
        main: [
            .downloadOutput, .folder, .checksum, .checksums, .inputFile, .manifest, .jobs, .connections, .overwrite,
            .continuePartial, .dryRun, .limitRate, .header,
        ],
        groups: [
            OptionGroup(
                title: "Saving and verifying",
                options: [
                    .downloadOutput, .folder, .outputFolder, .keepPath, .cutFolders, .remoteName, .remoteHeaderName,
                    .trustServerNames, .overwrite,
                    .continuePartial, .continueAt, .checksum, .checksums, .allowHTML, .dryRun, .progress,
                ]),
            OptionGroup(
                title: "What to download", options: [.inputFile, .manifest, .base, .jobs, .connections, .mirror]),
            OptionGroup(
                title: "Accepted from curl, and already how downloads work",
                options: [
                    Option("create-dirs", help: ""), Option("progress-bar", "#", help: ""),
                ]),
        ] + OptionGroup.connecting.removing(.dumpHeader, .allowSignIn).freeing("c"),
        run: { try await DownloadCommand(context: $0).run() })
}

private struct DownloadCommand {
    let context: Context

    private var arguments: Arguments { context.arguments }
    private var console: Console { context.console }
    private var jobs: Int { arguments.number(.jobs) ?? 4 }

    func run() async throws {
        try arguments.checkDownloadFlags()
        var options = arguments.downloadOptions()
        var list = try await arguments.downloadList(console: console)
        let typed = arguments.operands.first ?? arguments.text(.base) ?? arguments.text(.manifest)
        let home = typed.map { Target(Arguments.absolute($0)) } ?? list.first { _ in true }?.request.target
        guard let home, list.count > 0 || arguments.has(.manifest) else { return console.note("The list has no URL.") }
        // Its query is only what --get adds to each URL.
        let template = try await arguments.request(for: home.text.cut(at: "?").before)
        try list.apply(
            template, hasCredentials: arguments.hasCredentials(in: template) || context.netrc()?.hasDefault == true)
        var described = arguments.has(.printCurl) ? list.first { _ in true }?.request ?? template : template
        described.options.decompresses = false
        try await context.connect(for: described, curlFlags: curlFlags, keepsCookies: true) { client in
            if let place = arguments.text(.manifest), Target(place).scheme != nil {
                try await fetch("manifest", at: place, beside: template) {
                    try await list.add(manifestAt: $0, by: client)
                }
            }
            options.checksumList = try await checksumList(beside: template, by: client)
            let single = arguments.isForOneFile ? list.first { _ in true } : nil
            if let item = try single.map(arguments.applyingFlags) {
                try await download(item, options: options, by: client)
            } else if arguments.has(.dryRun) {
                try await preview(list, options: options, by: client)
            } else {
                try await download(list, options: options, by: client)
            }
        }
    }

    // MARK: One file

    private func download(_ item: DownloadItem, options: DownloadOptions, by client: Client) async throws {
        let isStandardOutput = arguments.text(.downloadOutput) == "-"
        if arguments.has(.dryRun) {
            var item = item
            if isStandardOutput { item.destination = .file("/dev/stdout") }
            return try await client.preview([item], jobs: 1, options: options) { _, result in try print(result.get()) }
        }
        let display = ProgressDisplay(style: arguments.progressStyle, console: console)
        var start = TransferProgress(phase: .starting, completed: 0, total: nil)
        start.path = item.expectedPath
        display.update(start)
        if case .file(let path) = item.destination {
            switch isStandardOutput ? .descriptor(File.standardOutput.descriptor) : try PathTarget(path) {
            case .file: break
            case let target:
                return try await PipedDownload(context: context, display: display).run(
                    item, to: target, options: options, by: client)
            }
        }
        try await showResumably(display) {
            try announce([await client.download(item, options: options) { display.update($0) }])
        }
    }

    // MARK: A list

    private func download(_ list: DownloadList, options: DownloadOptions, by client: Client) async throws {
        let display = ProgressDisplay(style: arguments.progressStyle, console: console, isList: true)
        let failures = FailureTally()
        try await showResumably(display) {
            try await failures.reporting(for: list, to: console, as: "downloads failed") {
                try await client.download(list, jobs: jobs, options: options, progress: display.update) {
                    display.update($1, of: $0)
                } completion: { outcomes in
                    for outcome in outcomes {
                        display.end(outcome.index)
                        if case .failure(let error) = outcome.result { failures.add(error, at: outcome.index) }
                    }
                    try announce(outcomes.compactMap { try? $0.result.get() })
                }
            }
        }
    }

    private func preview(_ list: DownloadList, options: DownloadOptions, by client: Client) async throws {
        let failures = FailureTally()
        try await failures.reporting(for: list, to: console, as: "files could not be checked") {
            try await client.preview(list, jobs: jobs, options: options) { index, result in
                switch result {
                case .success(let preview): try print(preview)
                case .failure(let error): failures.add(error, at: index)
                }
            }
        }
    }

    // MARK: Output

    private func showResumably(_ display: ProgressDisplay, _ work: () async throws -> Void) async throws {
        do {
            try await display.show(work)
        } catch is CancellationError {
            console.note("Stopped. Run the same command again to resume.")
            throw CancellationError()
        } catch HTTPError.transport(let cause) where cause.kind == .connectionLost {
            var failure = Failure(HTTPError.transport(cause))
            failure.advice = "Run the same command again; it resumes if the server allows that."
            throw failure
        }
    }

    /// The files matter more than their paths, so the work goes on when nobody reads those.
    private func announce(_ files: [DownloadedFile]) throws {
        guard !files.isEmpty else { return }
        for file in files where file.wasCurrent && console.isTerminal {
            console.note("\(file.path) is current already.")
        }
        do {
            try console.withBarsHidden { try Output().write(line: files.map(\.path).joined(separator: "\n")) }
        } catch let failure as Failure where failure.exitCode == .success {}
    }

    private func print(_ preview: DownloadPreview) throws {
        let columns = [preview.state.rawValue, preview.size.map(String.init) ?? "-", preview.path]
        // Under the console's lock, so that the lines of several tasks do not mix.
        try console.withBarsHidden { try Output().write(line: columns.joined(separator: "\t")) }
    }

    // MARK: Checksum lists

    private func checksumList(beside request: Request, by client: Client) async throws -> ChecksumList? {
        guard let place = arguments.text(.checksums) else { return nil }
        guard Target(place).scheme != nil else { return try ChecksumList(path: place) }
        return try await fetch("checksum list", at: place, beside: request) { try await ChecksumList($0, by: client) }
    }

    /// Credentials go along only if the list is on the files' origin.
    private func fetch<Result>(
        _ kind: String, at url: String, beside request: Request, _ work: (Request) async throws -> Result
    ) async throws -> Result {
        var request = try request.moved(to: Target(url))
        request.method = .get
        request.body = nil
        request.options.retry = arguments.retryPolicy(defaultLimit: 5)
        do {
            return try await work(request)
        } catch let error as HTTPError where !error.isInvalidRequest {
            let failure = Failure(error)
            throw Failure(
                exitCode: failure.exitCode,
                sentence: "Could not get the \(kind) \(request.target). \(failure.sentence ?? "")",
                advice: failure.advice)
        }
    }

    private var curlFlags: [String] {
        let output = arguments.text(.downloadOutput)
        guard output != "-" else { return [] }
        return ["--continue-at", "-"] + (output.map { ["--output", $0] } ?? ["--remote-name"])
            + (arguments.text(.folder).map { ["--create-dirs", "--output-dir", $0] } ?? [])
    }
}

extension HTTPError {
    /// A bad line of a list is one, and names the list by itself.
    fileprivate var isInvalidRequest: Bool {
        if case .transport(let failure) = self { failure.kind == .invalidRequest } else { false }
    }
}
