import RunnelCore

/// A client that uploads. `Client` is one; depend on this protocol to use a stub in tests.
///
/// A slow `progress` closure misses reports, and does not slow the transfer.
public protocol Uploader: Sendable {
    /// Sends `request` with its body, and returns a 2xx reply. A refusal that comes early is thrown with its body too.
    func upload(
        _ request: Request, gzip: Bool, progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> RawResponse

    /// Uploads a file by tus 1.0, and returns the upload's URL. `creation` has the server's URL and any headers.
    ///
    /// It carries on after lost connections and, given a state folder, after a cancelled task or a crash.
    func uploadResumably(
        file path: String, to creation: Request, options: TusOptions,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> String

    /// Asks the server to drop the unfinished upload that the state folder knows for this file, and forgets it.
    func abandonResumableUpload(file path: String, to creation: Request, options: TusOptions) async throws
}

extension Uploader {
    /// Sends a multipart form with POST. Files are read as they are sent.
    ///
    /// ```swift
    /// let form: MultipartForm = try [.text("title", "Harbour"), .file("photo", path: "harbour.jpg")]
    /// try await api.upload(form, to: "/photos") { progress in print(progress.completed) }
    /// ```
    ///
    /// - Parameters:
    ///   - form: The fields and files.
    ///   - url: A URL, or a path under the base URL.
    ///   - progress: Gets reports on another task.
    /// - Returns: The 2xx reply.
    /// - Throws: `HTTPError` if the transfer fails or the status is not 2xx, and `FileError` if a file cannot be read
    ///   or changes while it is sent.
    @discardableResult
    public func upload(
        _ form: MultipartForm, to url: String, progress: @escaping @Sendable (TransferProgress) -> Void = { _ in }
    ) async throws -> RawResponse {
        try await upload(.post(url, body: .multipart(form)), gzip: false, progress: progress)
    }

    /// Sends a body with PUT.
    ///
    /// ```swift
    /// try await api.upload(.file("today.log"), to: "/logs/today", gzip: true)
    /// ```
    ///
    /// - Parameters:
    ///   - body: What to send, such as `.file(path)` or `.bytes(data)`.
    ///   - url: A URL, or a path under the base URL.
    ///   - gzip: Whether to compress the body and send `Content-Encoding: gzip`.
    ///   - progress: Gets reports on another task.
    /// - Returns: The 2xx reply.
    /// - Throws: `HTTPError` if the transfer fails or the status is not 2xx, and `FileError` if a file cannot be read
    ///   or changes while it is sent.
    @discardableResult
    public func upload(
        _ body: RequestBody, to url: String, gzip: Bool = false,
        progress: @escaping @Sendable (TransferProgress) -> Void = { _ in }
    ) async throws -> RawResponse {
        try await upload(Request(method: .put, url, body: body), gzip: gzip, progress: progress)
    }

    /// Uploads a file with the tus 1.0 protocol, and resumes after a lost connection.
    ///
    /// ```swift
    /// let url = try await api.uploadResumably(file: "film.mp4", to: "/files", options: TusOptions(stateFolder: "uploads"))
    /// ```
    ///
    /// - Parameters:
    ///   - path: The file to upload.
    ///   - url: The server's URL for creating uploads, or a path under the base URL.
    ///   - options: The chunk size and retries. With a state folder, the same call also resumes after a crash.
    ///   - progress: Gets reports on another task.
    /// - Returns: The URL of the finished upload.
    /// - Throws: `HTTPError` once the retries are used up, and `FileError` if the file cannot be read or changes.
    public func uploadResumably(
        file path: String, to url: String, options: TusOptions = TusOptions(),
        progress: @escaping @Sendable (TransferProgress) -> Void = { _ in }
    ) async throws -> String {
        try await uploadResumably(file: path, to: .post(url), options: options, progress: progress)
    }
}
