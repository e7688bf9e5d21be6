import RunnelCore

/// A client that downloads files. `Client` is one; depend on this protocol to use a stub in tests.
public protocol Downloader: Sendable {
    /// Downloads to `NAME.part`, and renames that to `NAME` once it is complete and verified.
    ///
    /// Cancelling the task pauses the download. The same call resumes it later, as it does after a crash. Bytes of two
    /// versions of a file are never joined.
    ///
    /// - Parameters:
    ///   - request: The request for the whole file.
    ///   - destination: A file's path, or a folder in which the server or the URL names the file.
    ///   - options: Connections, a checksum, mirrors, retries, and whether to overwrite.
    ///   - progress: Gets reports on another task. If it is slow, it misses reports and does not slow the transfer.
    /// - Returns: The file's path and size.
    /// - Throws: `HTTPError` once the retries are used up, ``ChecksumError`` for wrong bytes, and `FileError` if the
    ///   file cannot be written, is locked, or exists with other contents.
    func download(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile

    /// A file's bytes, in order, over as many connections as it takes.
    ///
    /// After a lost connection it carries on as a download does, and never gives a byte twice. With a `Client`, a slow
    /// loop slows the transfer, and leaving the loop stops it. Where there is a checksum, or the server offers a hash, the
    /// last 64 KiB come only once that has matched. By default, another downloader goes through a temporary file.
    ///
    /// ```swift
    /// for try await line in try api.resumingBytes(for: .get("https://example.com/rows.csv")).lines {
    ///     print(line)
    /// }
    /// ```
    ///
    /// - Parameters:
    ///   - request: The request for the whole file. It is sent when the loop starts.
    ///   - options: With `connections` above 1, ranges are fetched ahead and put in order in up to 64 MiB of memory.
    ///   - progress: Gets reports on another task.
    /// - Returns: The bytes. Reading them throws `HTTPError` if the transfer cannot carry on, as when the file has
    ///   changed on the server, and ``ChecksumError`` if they are wrong.
    /// - Throws: `HTTPError` for a request or options that cannot be used, and ``ChecksumError`` if the options have a
    ///   checksum list that lacks the file.
    func resumingBytes(
        for request: Request, options: DownloadOptions, progress: @escaping @Sendable (TransferProgress) -> Void
    ) throws -> ResponseBody

    /// Downloads a list of files. All are tried, whatever becomes of the others.
    ///
    /// By default each goes to `download(_:to:options:progress:)`. A wrapper of a `Client` should pass this call on too,
    /// since a `Client` saves small files faster, and sees that two servers give the same name before it writes either.
    ///
    /// - Parameters:
    ///   - items: The files. They are read a little ahead of the downloads, so a lazy sequence may be of any length.
    ///   - jobs: The most files at once.
    ///   - options: For all the files. Each item's checksum and mirrors take the place of theirs.
    ///   - progress: Gets the progress of the whole list ten times a second, and once more at its end.
    ///   - itemProgress: Gets each report of each item, with its index.
    ///   - completion: Gets the outcomes, several at a time, in the order in which the downloads end.
    /// - Throws: What `completion` throws, or `CancellationError`, once each download has saved its journal.
    func download(
        _ items: some Sequence<DownloadItem> & Sendable, jobs: Int, options: DownloadOptions,
        progress: @escaping @Sendable (DownloadListProgress) -> Void,
        itemProgress: @escaping @Sendable (Int, TransferProgress) -> Void,
        completion: ([DownloadOutcome]) async throws -> Void
    ) async throws

    /// Finds what downloading a list would do, with only GET and HEAD, and without changing anything on disk.
    ///
    /// Only a `Client` can do that, so a wrapper must pass this call on. By default it throws.
    ///
    /// - Parameters:
    ///   - items: The files.
    ///   - jobs: The most files at once.
    ///   - options: Those of the download.
    ///   - completion: Gets each item's preview, or the error that its download would start with, from several tasks.
    /// - Throws: What `completion` throws.
    func preview(
        _ items: some Sequence<DownloadItem> & Sendable, jobs: Int, options: DownloadOptions,
        completion: @escaping @Sendable (_ index: Int, Result<DownloadPreview, any Error>) throws -> Void
    ) async throws
}

extension Downloader {
    /// Downloads to a temporary file when the loop starts, and then gives its bytes.
    public func resumingBytes(
        for request: Request, options: DownloadOptions, progress: @escaping @Sendable (TransferProgress) -> Void
    ) throws -> ResponseBody {
        ResponseBody(
            source: TemporaryDownload {
                try await download(request, to: .folder($0), options: options, progress: progress)
            })
    }

    /// Throws, since a download cannot be tried without making it.
    public func preview(
        _ items: some Sequence<DownloadItem> & Sendable, jobs: Int, options: DownloadOptions,
        completion: @escaping @Sendable (_ index: Int, Result<DownloadPreview, any Error>) throws -> Void
    ) async throws {
        throw HTTPError.unsupported("\(Self.self) has no dry run. If it wraps a Client, pass `preview` on to that.")
    }

    /// Downloads one item of a list, with its own checksum and mirrors.
    @discardableResult
    public func download(
        _ item: DownloadItem, options: DownloadOptions = DownloadOptions(),
        progress: @escaping @Sendable (TransferProgress) -> Void = { _ in }
    ) async throws -> DownloadedFile {
        var options = options.applying(item)
        if item.listedPath != nil {
            let naming = FileNaming(item, at: item.request.target, options: options)
            options.checksum = try naming.checksum(for: naming.guess, in: options)
        }
        return try await download(item.request, to: item.destination, options: options, progress: progress)
    }

    /// A file's bytes in order, without reports of progress.
    public func resumingBytes(for request: Request, options: DownloadOptions = DownloadOptions()) throws -> ResponseBody
    {
        try resumingBytes(for: request, options: options) { _ in }
    }

    /// Downloads a URL to a file. The same call resumes a download that was interrupted.
    ///
    /// ```swift
    /// let file = try await api.download("https://example.com/disk.img", to: "images/") { progress in
    ///     print(progress.fraction ?? 0)
    /// }
    /// print(file.path)
    /// ```
    ///
    /// - Parameters:
    ///   - url: A URL, or a path under the base URL.
    ///   - path: The file's path, or a folder if it ends in a slash.
    ///   - checksum: The hash that the file must have.
    ///   - options: Connections, mirrors, retries, and whether to overwrite.
    ///   - progress: Gets reports on another task. If it is slow, it misses reports and does not slow the transfer.
    /// - Returns: The file's path and size.
    /// - Throws: `HTTPError` once the retries are used up, ``ChecksumError`` for wrong bytes, and `FileError` if the
    ///   file cannot be written, is locked, or exists with other contents.
    @discardableResult
    public func download(
        _ url: String, to path: String, checksum: Checksum? = nil, options: DownloadOptions = DownloadOptions(),
        progress: @escaping @Sendable (TransferProgress) -> Void = { _ in }
    ) async throws -> DownloadedFile {
        var options = options
        options.checksum = checksum ?? options.checksum
        return try await download(
            .get(url), to: path.hasSuffix("/") ? .folder(path) : .file(path), options: options, progress: progress)
    }

    /// Downloads without reports of progress.
    @discardableResult
    public func download(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions = DownloadOptions()
    ) async throws -> DownloadedFile {
        try await download(request, to: destination, options: options) { _ in }
    }

    /// A download as a sequence of its progress. The last report has the file's path.
    ///
    /// Leaving the loop pauses the download, and the same call may follow at once.
    public func downloading(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions = DownloadOptions()
    ) -> Updates<TransferProgress> {
        Updates(reporting: { _ = try await download(request, to: destination, options: options, progress: $0) })
    }
}

/// Where a download goes. Missing folders are made.
public enum DownloadDestination: Sendable {
    /// The file at this path, or that a symbolic link there leads to. A FIFO or a device is written in order.
    case file(String)
    /// A file in this folder, with a safe form of the name in `Content-Disposition`, or else in the URL.
    case folder(String)
}

/// A file that is whole.
public struct DownloadedFile: Hashable, Sendable {
    /// Where it is.
    public let path: String
    /// Its size in bytes.
    public let size: Int64
    /// Whether it was there and current already, and was left alone.
    public let wasCurrent: Bool
    /// The server's name for this version, as ``ResponseHead/versionTag`` gives it; `nil` unless it can be relied on.
    package private(set) var versionTag: String?

    /// Makes a result, as a stand-in for a ``Downloader`` does.
    public init(path: String, size: Int64, wasCurrent: Bool = false) {
        self.path = path
        self.size = size
        self.wasCurrent = wasCurrent
    }
}

extension DownloadedFile {
    /// Whether the path, the size and ``wasCurrent`` are equal.
    public static func == (left: DownloadedFile, right: DownloadedFile) -> Bool {
        (left.path, left.size, left.wasCurrent) == (right.path, right.size, right.wasCurrent)
    }

    /// Hashes the path.
    public func hash(into hasher: inout Hasher) { hasher.combine(path) }

    func of(_ version: FileVersion?) -> DownloadedFile {
        var file = self
        file.versionTag = version?.hasFreshDate == false ? version?.tag : nil
        return file
    }
}
