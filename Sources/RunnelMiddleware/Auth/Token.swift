import RunnelCore

/// A bearer token, with what is needed to get the next one.
public struct Token: Hashable, Codable, Sendable, CustomStringConvertible, CustomReflectable {
    /// What goes in `Authorization`.
    public var access: String
    /// What gets the next token, where the server gave one.
    public var refresh: String?
    /// When `access` stops working. Without it, only a 401 tells.
    public var expiry: Date?

    /// Makes a token.
    public init(access: String, refresh: String? = nil, expiry: Date? = nil) {
        self.access = access
        self.refresh = refresh
        self.expiry = expiry
    }

    /// Shows no secret.
    public var description: String { "Token(<redacted>)" }

    /// Shows no secret.
    public var customMirror: Mirror { Mirror(self, children: ["expiry": expiry as Any]) }

    var hasExpired: Bool { expiry.map { $0 <= Date() } ?? false }
}

/// Where a token is kept.
public protocol TokenStore: Sendable {
    /// The token as it is now.
    func load() async throws -> Token?

    /// Replaces the token by what `change` makes of it, while no other update runs in this or any process that shares
    /// the store. That is what keeps a rotating refresh token from being spent twice.
    @discardableResult
    func update(_ change: @escaping @Sendable (Token?) async throws -> Token?) async throws -> Token?
}

extension TokenStore {
    /// Stores a token after signing in, or `nil` to sign out.
    public func save(_ token: Token?) async throws { try await update { _ in token } }
}
