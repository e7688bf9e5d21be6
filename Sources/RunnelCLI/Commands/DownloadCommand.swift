import RunnelKit

extension Command {
    static let download: Command = Command(
        name: "download", operands: "URL...", summary: "Download files. Running the same command again resumes them",
        examples: [
            "runnel download https://example.com/disk.img",
            "runnel download https://example.com/disk.img --connections 8 --checksum sha256:HEX --mirror https://example.org/disk.img",
            "runnel download --input-file urls.txt --dir images --checksums SHA256SUMS --limit-rate 10M",
        ],
        groups: [
            OptionGroup(
                title: "The files",
                options: [
                    .output, .folder, .overwrite, .takeUp, .checksum, .checksums, .progress, .remoteName, .continueAt,
                ]),
            OptionGroup(title: "The sources", options: [.inputFile, .jobs, .connections, .mirror]),
        ] + OptionGroup.connecting,
        run: { try await DownloadCommand(context: $0).run() })
}

private struct DownloadCommand {
    let context: Context

    private var arguments: Arguments { context.arguments }

    func run() async throws {
        let urls: [String] = try await urls()
        var options: DownloadOptions = try options()
        if urls.count > 1, let option = [Option.output, .checksum, .mirror, .printCurl].first(where: arguments.has) {
            throw Failure.usage("\(option.flag) is for one URL, and there are \(urls.count).")
        }
        guard let first = urls.first else { return context.console.note("The list has no URL.") }
        let template: Request = try await arguments.request(for: first)
        let requests: [Request] = urls.map { url in
            var request: Request = template
            request.target = Target(url)
            return request
        }
        var described: Request = template
        described.options.decompresses = false
        try await context.connect(for: described, curlFlags: curlFlags) { client in
            options.checksumList = try await checksumList(beside: template, by: client)
            let display: ProgressDisplay = ProgressDisplay(
                style: arguments.text(.progress), console: context.console, count: requests.count)
            do {
                try await display.show { try await download(requests, options: options, by: client, display: display) }
            } catch is CancellationError {
                context.console.note("Stopped. The same command carries on from here.")
                throw CancellationError()
            }
        }
    }

    private func download(_ requests: [Request], options: DownloadOptions, by client: Client, display: ProgressDisplay)
        async throws
    {
        guard requests.count > 1 else {
            return try announce(
                await client.download(requests[0], to: destination(), options: options) { display.update($0) })
        }
        var failures: [Int: Failure] = [:]
        var summary: Failure? { Self.summary(of: failures, among: requests) }
        do {
            _ = try await client.download(
                requests, into: arguments.text(.folder) ?? "", jobs: arguments.number(.jobs) ?? 4, options: options,
                progress: { display.update($1, of: $0) }
            ) { index, result in
                display.end(index)
                switch result {
                case .success(let file): try announce(file)
                case .failure(let error): failures[index] = Failure(error)
                }
            }
        } catch is CancellationError {
            if let summary { context.console.report(summary) }
            throw CancellationError()
        }
        if let summary { throw summary }
    }

    /// Names each failed URL, and has the exit code of the first.
    private static func summary(of failures: [Int: Failure], among requests: [Request]) -> Failure? {
        let ordered = failures.sorted { $0.key < $1.key }
        guard let first = ordered.first?.value else { return nil }
        let lines = ordered.map { ControlEscaper.escapeLine("  \(requests[$0].target): \($1.sentence ?? "")") }
        return Failure(
            exitCode: first.exitCode, sentence: "\(failures.count) of \(requests.count) downloads failed:",
            detail: lines.joined(separator: "\n"))
    }

    /// The files matter more than their paths, so the work goes on when nobody reads those.
    private func announce(_ file: DownloadedFile) throws {
        if file.wasCurrent, context.console.isTerminal { context.console.note("\(file.path) is current already.") }
        do {
            try context.console.withBarsHidden { try Output().write(line: file.path) }
        } catch let failure as Failure where failure.exitCode == .success {}
    }

    private func options() throws -> DownloadOptions {
        var options: DownloadOptions = DownloadOptions(
            connections: arguments.number(.connections), overwrites: arguments.has(.overwrite),
            retry: arguments.retryPolicy(defaultLimit: 5))
        options.checksum = try arguments.text(.checksum).map { try Checksum($0) }
        options.mirrors = arguments.values(.mirror).map(Arguments.absolute)
        options.resumesByOverlap = arguments.has(.takeUp)
        return options
    }

    /// All URLs are checked before any is fetched.
    private func urls() async throws -> [String] {
        var urls: [String] = arguments.operands.map(Arguments.absolute)
        for url in urls { try Target(url).validate() }
        guard arguments.has(.inputFile) else { return urls.isEmpty ? [try arguments.url()] : urls }
        for path in arguments.values(.inputFile) {
            let file = try await Arguments.open("@" + path)
            for (number, line) in try await file.entries() {
                // A spreadsheet may quote a line, and a person may put a comment after it.
                let words: [Substring] = line.split(whereSeparator: \.isWhitespace).prefix { !$0.hasPrefix("#") }.map {
                    $0
                }
                let url: String = words.joined(separator: " ")
                let bare: String =
                    url.count > 1 && url.hasPrefix("\"") && url.hasSuffix("\"")
                    ? String(url.dropFirst().dropLast()) : url
                let hasColumns: Bool = line.cut(at: "#").before.trimmed.includes("\t")
                guard !hasColumns, (try? Target(bare).validate()) != nil else {
                    throw Failure.usage("Line \(number) of \(file.path) is not an http or https URL.")
                }
                urls.append(bare)
            }
        }
        return urls
    }

    private func checksumList(beside request: Request, by client: Client) async throws -> ChecksumList? {
        guard let place = arguments.text(.checksums) else { return nil }
        guard Target(place).scheme != nil else { return try ChecksumList(path: place) }
        var list: Request = try request.moved(to: place)
        (list.method, list.body) = (.get, nil)
        var patient: Client = client
        patient.middleware.append(.retry(arguments.retryPolicy(defaultLimit: 5)))
        return try ChecksumList(data: await patient.data(for: list).data, name: list.target.description)
    }

    private func destination() throws -> DownloadDestination {
        let folder: String? = arguments.text(.folder)
        guard let path = arguments.text(.output) else { return .folder(folder ?? "") }
        guard path != "-" else {
            throw Failure.usage("A download needs a file; runnel request writes to standard output.")
        }
        guard let folder, !path.hasPrefix("/") else { return .file(path) }
        return .file(path.inFolder(folder))
    }

    private var curlFlags: [String] {
        ["--continue-at", "-"] + (arguments.text(.output).map { ["--output", $0] } ?? ["--remote-name"])
            + (arguments.text(.folder).map { ["--create-dirs", "--output-dir", $0] } ?? [])
    }
}
