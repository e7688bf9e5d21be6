import RunnelKit

extension Arguments {
    /// The flags that describe a single file.
    private static let singleFileOptions: [Option] = [.downloadOutput, .checksum, .mirror, .printCurl]

    /// Whether there is one URL, or a flag that needs just one. Anything else is a list, whose failures name their lines.
    var isForOneFile: Bool { (operands.count == 1 && !has(.inputFile)) || Self.singleFileOptions.contains(where: has) }

    /// Refuses flags that contradict each other, or that would have no effect.
    func checkDownloadFlags() throws {
        _ = try text(.checksum).map { try Checksum($0) }
        // This is what wget's `-O -` leaves, since curl's `-O` takes no value.
        if operands.contains("-") { throw Failure.usage("- is not a URL; -o - writes to standard output.") }
        // A number would pass for an IP address, and be sent the credentials.
        if has(.continuePartial), let number = operands.first(where: { $0.decimal != nil }) {
            throw Failure.usage(
                "\(number) is not a URL. Here -c means --continue; did you mean --connections \(number)?")
        }
        if has(.printCurl), has(.inputFile) { throw Failure.usage("--print-curl cannot be used with --input-file.") }
        if has(.manifest) {
            guard operands.isEmpty else {
                throw Failure.usage("--manifest names the files, so it takes no URL; --base URL gives their folder.")
            }
            if let other = (Self.singleFileOptions + [.inputFile, .checksums]).first(where: has) {
                throw Failure.usage("\(other.flag) cannot be used with --manifest.")
            }
            guard values(.manifest).count == 1 else { throw Failure.usage("--manifest can be given only once.") }
        } else if !has(.inputFile) {
            guard !has(.base) else { throw Failure.usage("--base is for --manifest and --input-file.") }
            if operands.isEmpty { _ = try url() }
        }
        if has(.downloadOutput), let other = [Option.keepPath, .cutFolders].first(where: has) {
            throw Failure.usage("--output gives the path, so it cannot be used with \(other.flag).")
        }
    }

    func downloadOptions() -> DownloadOptions {
        var options = DownloadOptions(
            connections: number(.connections), overwrites: has(.overwrite), retry: retryPolicy(defaultLimit: 5))
        options.resumesByOverlap = has(.continuePartial) || has(.continueAt)
        options.usesContentDisposition = !has(.remoteName) || has(.remoteHeaderName)
        options.allowsHTML = has(.allowHTML)
        options.trustsServerNames = has(.trustServerNames)
        return options
    }

    /// All the files that can be known without a request, each checked.
    func downloadList(console: Console) async throws -> DownloadList {
        var list = try DownloadList(
            folder: text(.folder) ?? "", base: text(.base).map(Self.absolute),
            keepsPaths: has(.keepPath) || has(.cutFolders),
            cutFolders: number(.cutFolders) ?? 0)
        try list.add(urls: operands.map(Self.absolute))
        var ignored: Set<String> = []
        for path in values(.inputFile) {
            let file = try await Self.open("@" + path)
            for name in try list.add(inputFile: await file.text(), name: file.path) where ignored.insert(name).inserted
            {
                console.note("The option \(name) in \(file.path) is ignored.")
            }
        }
        if let path = text(.manifest), Target(path).scheme == nil {
            guard has(.base) else {
                throw Failure.usage(
                    "A manifest that is not an http or https URL needs --base, the URL of the files' folder.")
            }
            let file = try await Self.open("@" + path)
            try list.add(manifest: await file.text(), name: file.path)
        }
        if list.count > 1, let option = Self.singleFileOptions.first(where: has) {
            throw Failure.usage("\(option.flag) is for one URL, and there are \(list.count).")
        }
        return list
    }

    /// The only item, as `--output`, `--checksum` and `--mirror` change it.
    func applyingFlags(to item: DownloadItem) throws -> DownloadItem {
        var item = item
        item.checksum = try text(.checksum).map { try Checksum($0) } ?? item.checksum
        item.mirrors += values(.mirror).map(Self.absolute)
        if let path = text(.downloadOutput) {
            let isInFolder = path != "-" && !path.hasPrefix("/")
            item.destination = .file(isInFolder ? path.inFolder(text(.folder) ?? "") : path)
        }
        return item
    }
}
