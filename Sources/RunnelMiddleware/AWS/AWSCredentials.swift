import RunnelCore

/// The keys with which requests to AWS, or to a service like S3, are signed.
public struct AWSCredentials: Sendable, CustomStringConvertible, CustomReflectable {
    let keyID: String
    let secret: String
    let sessionToken: String?

    /// Makes credentials. Temporary ones have a `sessionToken`.
    public init(keyID: String, secret: String, sessionToken: String? = nil) {
        self.keyID = keyID
        self.secret = secret
        self.sessionToken = sessionToken
    }

    /// It shows no secret.
    public var description: String { "AWSCredentials(\(keyID))" }
    /// It shows no secret.
    public var customMirror: Mirror { Mirror(self, children: ["keyID": keyID]) }
}
