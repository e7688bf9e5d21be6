import RunnelCore

/// Keeps a token in a file that only its owner can read, and that processes can share.
public struct FileTokenStore: TokenStore {
    private let path: String
    private let lockTimeout: Duration

    /// Makes a store at `path`. An update waits up to `lockTimeout` for another process's.
    public init(path: String, lockTimeout: Duration = .seconds(180)) {
        self.path = path
        self.lockTimeout = lockTimeout
    }

    /// The token in the file; `nil` if there is no file.
    public func load() throws -> Token? {
        switch try TokenRecord.load(from: path) {
        case .missing: nil
        case .found(let record): record.token
        case .damaged: throw FileError(.unreadable, path, because: "it is not a token file; remove it to sign in again")
        }
    }

    /// Replaces the token under the file's lock, which is held for all of `change`.
    @discardableResult
    public func update(_ change: @escaping @Sendable (Token?) async throws -> Token?) async throws -> Token? {
        try File.makeFolder(File.folder(of: path))
        return try await File.withLock(beside: path, patience: lockTimeout) {
            let old = try load()
            let new = try await change(old)
            guard new != old else { return new }
            try await Blocking.run {
                if let new {
                    try TokenRecord(new).save(to: path, isPrivate: true)
                } else {
                    try File.removeReplaceable(path)
                }
            }
            return new
        }
    }
}

/// A token as it is stored, apart from ``Token``'s own coding so that the format stays fixed.
struct TokenRecord: StoredRecord {
    static let currentVersion: Int = 1

    private(set) var version: Int = currentVersion
    private let access: String
    private let refresh: String?
    /// Seconds since 1970.
    private let expiry: Double?

    init(_ token: Token) {
        access = token.access
        refresh = token.refresh
        expiry = token.expiry?.timeIntervalSince1970
    }

    var token: Token { Token(access: access, refresh: refresh, expiry: expiry.map(Date.init(timeIntervalSince1970:))) }
}
