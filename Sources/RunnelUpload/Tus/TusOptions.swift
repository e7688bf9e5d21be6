import RunnelCore

/// How a tus upload is made and remembered.
public struct TusOptions: Sendable {
    /// Where to keep the upload's URL, so that a later call carries on. Without it, only this call does.
    public var stateFolder: String?
    /// The most bytes in one request, for proxies that cap bodies; by default all that is left.
    public var chunkSize: Int?
    /// What to tell the server of the file. `filename` and `filetype` are added unless they are given.
    public var metadata: [String: String]
    /// The tries. Progress means that the server holds more of the file than ever before.
    public var retry: RetryPolicy = RetryPolicy(limit: 5)

    /// Makes options.
    public init(stateFolder: String? = nil, chunkSize: Int? = nil, metadata: [String: String] = [:]) {
        self.stateFolder = stateFolder
        self.chunkSize = chunkSize
        self.metadata = metadata
    }
}
