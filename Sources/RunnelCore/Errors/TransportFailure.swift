/// An exchange that brought no whole reply.
public struct TransportFailure: Sendable, CustomStringConvertible {
    /// What went wrong. More kinds may come, so a `switch` needs a `default`.
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        /// The kind's name.
        public let description: String

        /// There is no route to the network.
        public static let offline: Kind = Kind(description: "offline")
        /// The name was not resolved.
        public static let dns: Kind = Kind(description: "dns")
        /// The server or proxy took no connection.
        public static let cannotConnect: Kind = Kind(description: "cannotConnect")
        /// The connection ended before the reply did.
        public static let connectionLost: Kind = Kind(description: "connectionLost")
        /// The connect, idle or total limit passed.
        public static let timeout: Kind = Kind(description: "timeout")
        /// A certificate or a pin was refused.
        public static let tls: Kind = Kind(description: "tls")
        /// The reply broke the rules of HTTP or of its encoding.
        public static let protocolViolation: Kind = Kind(description: "protocolViolation")
        /// The redirect limit passed.
        public static let tooManyRedirects: Kind = Kind(description: "tooManyRedirects")
        /// A size limit passed.
        public static let tooLarge: Kind = Kind(description: "tooLarge")
        /// The request cannot be sent as it is, or a body was read twice.
        public static let invalidRequest: Kind = Kind(description: "invalidRequest")
        /// The engine cannot do what was asked.
        public static let unsupported: Kind = Kind(description: "unsupported")
        /// The engine has been shut down.
        public static let shutDown: Kind = Kind(description: "shutDown")
    }

    /// What exactly went wrong, where that suggests a remedy. More causes may come, so a `switch` needs a `default`.
    public struct Cause: Hashable, Sendable, CustomStringConvertible {
        /// The cause's name. That of a limit is the name of its setting.
        public let description: String
        fileprivate var remedy: String?

        /// ``RequestOptions/connectTimeout`` passed.
        public static let connectTimeout: Cause = limit("connectTimeout")
        /// ``RequestOptions/idleTimeout`` passed.
        public static let idleTimeout: Cause = limit("idleTimeout")
        /// ``RequestOptions/totalTimeout`` passed.
        public static let totalTimeout: Cause = limit("totalTimeout")
        /// The other side does not speak TLS, or broke off the handshake.
        public static let tlsHandshake: Cause = Cause(description: "tlsHandshake")
        /// The server's certificate could not be verified.
        public static let untrustedCertificate: Cause = Cause(description: "untrustedCertificate")
        /// A redirect leads from https to http.
        public static let downgrade: Cause = Cause(
            description: "downgrade", remedy: "Set the redirect policy's `allowsDowngrade` to follow it anyway.")
        /// The server answered with a success, and closed before it had taken the whole body.
        public static let bodyNotTaken: Cause = Cause(description: "bodyNotTaken")
        /// The reply to a download is a web page.
        public static let webPage: Cause = Cause(description: "webPage", remedy: "Set `allowsHTML` to save it anyway.")

        package static let maxBodySize: Cause = limit("maxBodySize")
        package static let maxHeadSize: Cause = limit("maxHeadSize")
        package static let maxEventSize: Cause = limit("maxEventSize")
        package static let maxMessageSize: Cause = limit("maxMessageSize")
        package static let bufferLimit: Cause = limit("bufferLimit")
        package static let pingTimeout: Cause = limit("pingTimeout")
        package static let redirectLimit: Cause = limit("RedirectPolicy.follow(limit:)")
        /// Nothing at the address took the connection.
        package static let noConnection: Cause = Cause(description: "noConnection")
        /// The framing broke on the way, which another connection may well not repeat.
        package static let brokenFraming: Cause = Cause(description: "brokenFraming")
        /// A kept connection died before any reply, as one does when the server has just closed it.
        package static let staleConnection: Cause = Cause(description: "staleConnection")
        /// An HTTP/2 server refused the request without processing it (RFC 9113, section 8.7).
        package static let refusedStream: Cause = Cause(description: "refusedStream")
        /// An HTTP/2 server answered `HTTP_1_1_REQUIRED`.
        package static let http1Required: Cause = Cause(description: "http1Required")
        /// A feed had not opened by the end of its duration.
        package static let feedDuration: Cause = Cause(description: "feedDuration")
        /// A feed has handed out nothing for its `staleAfter`.
        package static let staleFeed: Cause = limit("staleAfter")
        /// No message has matched what a step of a WebSocket's opening waits for.
        package static let unmetExpectation: Cause = Cause(description: "unmetExpectation")
        /// A list has credentials, and it is not clear which origin they are for.
        package static let severalOrigins: Cause = Cause(description: "severalOrigins")

        private static func limit(_ setting: String) -> Cause {
            Cause(description: setting, remedy: "Raise `\(setting)` to allow more.")
        }
    }

    /// What went wrong.
    public let kind: Kind
    /// What exactly went wrong; `nil` if ``kind`` says all that is known.
    public package(set) var cause: Cause?
    /// Whether the server may have acted on the request. If not, any request is safe to send again.
    public package(set) var mayHaveBeenSent: Bool

    package var reason: String

    /// Makes a failure, as an engine or a stub does. `reason` is a sentence that says what happened.
    public init(_ kind: Kind, _ reason: String, cause: Cause? = nil, mayHaveBeenSent: Bool = true) {
        self.kind = kind
        self.reason = reason
        self.cause = cause
        self.mayHaveBeenSent = mayHaveBeenSent
    }

    /// A sentence that says what happened, and one that names the setting that would allow it, if there is one.
    public var description: String { cause?.remedy.map { "\(reason) \($0)" } ?? reason }
}
