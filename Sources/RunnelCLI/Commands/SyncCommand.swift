import RunnelKit

extension Command {
    static let sync: Command = Command(
        name: "sync", operands: "SOURCE DIR", summary: "Make a verified copy of a model, a bucket or a folder",
        details: [
            "SOURCE is hf://OWNER/REPO[@REVISION][/FOLDER], hf://datasets/OWNER/REPO, s3://BUCKET[/PREFIX], or the URL of a folder's index or of a checksum list. Each change is printed. Run the same command again to resume or to update. Files that were made or changed in DIR are left alone, and are exit 23 if the source has them too. Empty folders are not copied.",
            "The Hub uses HF_TOKEN or the token of hf auth login, and HF_ENDPOINT. S3 uses AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or AWS_PROFILE; and AWS_REGION and AWS_ENDPOINT_URL.",
        ],
        examples: [
            "runnel sync hf://OWNER/MODEL model --include '*.safetensors' --include '*.json'",
            "runnel sync s3://bucket/2026/ data --delete", "runnel sync https://example.com/pub/releases/ releases",
        ],
        main: [.includeGlob, .excludeGlob, .delete, .syncOverwrite, .verify, .syncDryRun, .jobs, .limitRate, .header],
        groups: [
            OptionGroup(
                title: "What to copy",
                options: [.includeGlob, .excludeGlob, .delete, .syncOverwrite, .verify, .syncDryRun]),
            OptionGroup(title: "Transfers", options: [.jobs, .connections, .allowHTML, .progress]),
        ]
            + OptionGroup.connecting.removing(
                .url, .method, .json, .data, .dataRaw, .dataBinary, .dataURLEncode, .dataASCII, .get, .post301,
                .post302, .allowSignIn, .retryAll,
                .dumpHeader, .failWithBody, .printCurl
            )
            // In rsync and rclone it asks for a dry run.
            .freeing("n"),
        run: { try await SyncCommand(context: $0).run() })
}

private struct SyncCommand {
    let context: Context

    private var arguments: Arguments { context.arguments }
    private var console: Console { context.console }
    private var address: String { arguments.operands[0] }
    private var scheme: String { address.includes("://") ? address.cut(at: ":").before.asciiLowercased : "" }

    func run() async throws {
        try checkOperands()
        let environment = ProcessInfo.processInfo.environment
        let service: (any SyncSource)? =
            switch scheme {
            case "hf": try HubSource(address, environment: environment)
            case "s3": try S3Source(address, settings: AWSSettings(environment: environment))
            default: nil
            }
        // A service makes its own URLs, so only the headers and the options are used.
        let request = try await arguments.request(
            for: service == nil ? Arguments.absolute(address) : "https://localhost/")
        try await context.connect(for: request, keepsCookies: service == nil) { given in
            var client = given
            if service != nil {
                client.headers = request.headers
                client.options.redirects = request.options.redirects
                client.options.trustsAllOrigins = request.options.trustsAllOrigins
            }
            try await copy(service ?? WebSource(request), by: client)
        }
    }

    private func checkOperands() throws {
        guard arguments.operands.count == 2, !arguments.operands.contains("") else {
            let hint = arguments.operands.count > 2 ? "; put each glob in quotes, after its own flag" : ""
            throw Failure.usage("runnel sync takes a source, and the folder to copy it into\(hint).")
        }
        guard !arguments.operands[1].includes("://"), !address.hasPrefix("."), !address.hasPrefix("/") else {
            throw Failure.usage("runnel sync only downloads, from a URL into a local folder.")
        }
    }

    private var options: SyncOptions {
        var options = SyncOptions()
        options.includes = arguments.values(.includeGlob)
        options.excludes = arguments.values(.excludeGlob)
        options.deletes = arguments.has(.delete)
        options.overwrites = arguments.has(.syncOverwrite)
        options.verifies = arguments.has(.verify)
        options.isDryRun = arguments.has(.syncDryRun)
        options.jobs = arguments.number(.jobs) ?? options.jobs
        options.download = arguments.downloadOptions()
        return options
    }

    private func copy(_ source: any SyncSource, by client: Client) async throws {
        let display = ProgressDisplay(style: arguments.progressStyle, console: console, isList: true)
        let outputFailure = Locked<(any Error)?>(nil)
        do {
            let summary = try await display.show {
                try await client.sync(source, to: arguments.operands[1], options: options) { event in
                    switch event {
                    case .retry(let error): console.note("\(Failure(error)) Trying the listing again.")
                    case .progress(let progress): display.update(progress)
                    case .transfer(let number, let progress?): display.update(progress, of: number)
                    case .transfer(let number, nil): display.end(number)
                    case .changes(let changes): do { try print(changes) } catch { outputFailure.replace(with: error) }
                    }
                }
            }
            note(summary)
        } catch is CancellationError {
            console.note("Stopped. Run the same command again to resume.")
            throw CancellationError()
        } catch let error as SyncError where error.kind == .failedFiles {
            throw report(error)
        } catch {
            throw failure(for: error)
        }
        // The files matter more than their paths, so the work has gone on.
        if let error = outputFailure.current { throw error }
    }

    private func print(_ changes: [SyncChange]) throws {
        try console.withBarsHidden {
            try Output().write(line: changes.map { "\($0.kind.rawValue)\t\($0.path)" }.joined(separator: "\n"))
        }
    }

    private func note(_ summary: SyncSummary) {
        guard summary.added + summary.updated + summary.deleted > 0 || console.isTerminal || arguments.has(.verify)
        else { return }
        let size = summary.bytes > 0 ? " (\(summary.bytes.asSize))" : ""
        let counts =
            "\(summary.added) added and \(summary.updated) updated\(size), \(summary.deleted) deleted, \(summary.unchanged) unchanged."
        console.note(arguments.has(.syncDryRun) ? "Dry run: " + counts : counts)
    }

    /// Names each file, and returns the failure with the exit code of the first.
    private func report(_ error: SyncError) -> Failure {
        note(error.summary)
        if arguments.has(.delete) { console.note("--delete waits for a run without failures.") }
        let failures = error.failures.map { (path: $0.path, failure: failure(for: $0.error)) }
        let code = failures.first?.failure.exitCode ?? .internalError
        console.report(Failure(exitCode: code, sentence: error.description.dropLast() + ":"))
        var explanations: Set<String> = []
        for (path, failure) in failures {
            console.line("  \(path): \(failure.sentence ?? "")")
            if let detail = failure.detail, explanations.count < 3, explanations.insert(detail).inserted {
                console.line("    " + detail.split(whereSeparator: \.isWhitespace).joined(separator: " ").prefix(500))
            }
        }
        if error.summary.failed > failures.count { console.line("  and \(error.summary.failed - failures.count) more") }
        return Failure(exitCode: code)
    }

    private func failure(for error: any Error) -> Failure {
        guard case .server(let refusal) = error as? HTTPError, [401, 403].contains(refusal.status.code) else {
            return Failure(error)
        }
        return switch scheme {
        case "hf": Failure(error).adding("the token comes from HF_TOKEN, or from hf auth login")
        case "s3":
            Failure(error).adding("the keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or from AWS_PROFILE")
        default: Failure(error).adding("credentials are given by --user, --bearer or --netrc")
        }
    }
}
