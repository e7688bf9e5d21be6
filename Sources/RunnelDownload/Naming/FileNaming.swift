import RunnelCore

/// Where one download goes, which may depend on its reply.
struct FileNaming: Sendable {
    let destination: DownloadDestination
    /// The path, as far as it can be known without a reply.
    let guess: String
    /// The name in the URL that was asked for, if it has one.
    let urlName: String?

    private let target: Target
    /// The file's path within a tree, by which a checksum list knows it.
    private let listedPath: String?
    private let trustsServerNames: Bool
    private let usesContentDisposition: Bool
    /// Whether the bytes go to a pipe or a device.
    private(set) var isPipe: Bool = false

    /// `target` is the item's, after any base URL has been applied.
    init(_ item: DownloadItem, at target: Target, options: DownloadOptions) {
        destination = item.destination
        listedPath = item.listedPath
        self.target = target
        trustsServerNames = options.trustsServerNames
        usesContentDisposition = options.usesContentDisposition
        urlName = FileName.fromURL(target)
        switch destination {
        case .file(let path): guess = path
        case .folder(let folder): guess = (urlName ?? FileName.fallback).inFolder(folder)
        }
    }

    /// Whether the path is the caller's own, and not one that a server or a URL has suggested.
    var isGiven: Bool { if case .file = destination { true } else { false } }

    var dependsOnReply: Bool { !isGiven && (usesContentDisposition || trustsServerNames || urlName == nil) }

    /// This naming, after a look at whether the caller's path is a pipe or a device. It blocks while it asks.
    func resolved() -> FileNaming {
        guard isGiven, let target = try? PathTarget(guess) else { return self }
        if case .file = target { return self }
        return piped
    }

    var piped: FileNaming {
        var naming = self
        naming.isPipe = true
        return naming
    }

    var startingProgress: TransferProgress {
        var progress = TransferProgress(phase: .starting, completed: 0, total: nil)
        progress.path = guess
        return progress
    }

    /// In a folder, the name is that in `Content-Disposition`, or else in the URL asked for, or else in the one that answered.
    func path(given head: ResponseHead) -> String {
        guard case .folder(let folder) = destination else { return guess }
        if usesContentDisposition, let name = FileName.fromHeader(of: head) { return name.inFolder(folder) }
        guard trustsServerNames || urlName == nil else { return guess }
        return FileName.fromURL(head.target)?.inFolder(folder) ?? guess
    }

    /// What the name says of the contents. A pipe has only the URL's name.
    func kind(given head: ResponseHead) -> FileKind { isPipe ? pipeKind : FileKind(name: path(given: head)) }

    var pipeKind: FileKind { FileKind(name: urlName ?? FileName.fallback) }

    /// The caller's checksum of the file that a reply starts.
    func checksum(given head: ResponseHead, in options: DownloadOptions) -> Checksum? {
        try? checksum(for: isPipe ? guess : path(given: head), in: options)
    }

    /// The checksum that `options` give for the file at `path`. Throws if they have a list, and that lacks the file.
    func checksum(for path: String, in options: DownloadOptions) throws -> Checksum? {
        guard options.checksum == nil, let list = options.checksumList else { return options.checksum }
        let urlPath = String(utf8OrLatin1: PercentEncoding.decode(target.path))
        var key = listedPath ?? path
        // A list may have both `config.json` and `onnx/config.json`. Only the URL tells which has lost its folder here.
        if listedPath == nil, let ending = list.listedEnding(of: urlPath),
            ending.hasSuffix("/" + (list.listedEnding(of: path) ?? path.lastComponent))
        {
            key = urlPath
        }
        let found = list[key] ?? list[urlPath] ?? urlName.flatMap { list[$0] }
        guard let found else { throw ChecksumError(path: path, expected: nil, actual: nil) }
        return found
    }
}
