/// A reply whose head has arrived and whose body is still to be read.
public struct Response: Sendable {
    /// The status and headers.
    public var head: ResponseHead
    /// The body. Dropping it unread closes the connection.
    public var body: ResponseBody

    /// Makes a response from its parts.
    public init(head: ResponseHead, body: ResponseBody) {
        self.head = head
        self.body = body
    }

    /// Makes a response that is whole in memory, as stubs and middleware do.
    public init(status: HTTPStatus = .ok, headers: Headers = [:], body: Data = Data()) {
        self.init(head: ResponseHead(status: status, headers: headers), body: ResponseBody(body))
    }

    /// A response with a value as its JSON body.
    public static func json(_ value: some Encodable, status: HTTPStatus = .ok, coding: JSONCoding = .standard)
        throws -> Response
    {
        Response(status: status, headers: [.contentType: MediaType.json.description], body: try coding.encode(value))
    }
}

/// What is known of a reply before its body.
public struct ResponseHead: Sendable {
    /// The status code.
    public var status: HTTPStatus
    /// The headers as the server sent them, even when the body has been decompressed.
    public var headers: Headers { didSet { headers.isOfReply = true } }
    /// The URL that answered, after any redirects.
    public var target: Target {
        _read { yield storedTarget.value }
        _modify { yield &storedTarget.value }
    }
    private var storedTarget: Indirect<Target> = Indirect(Target(""))
    /// The protocol, such as "HTTP/1.1" or "HTTP/2", where the engine tells.
    public var version: String?
    /// How long each phase took.
    public var metrics: Metrics {
        _read { yield storedMetrics.value }
        _modify { yield &storedMetrics.value }
    }
    private var storedMetrics: Indirect<Metrics> = Indirect(Metrics())

    /// The coding of the client that made the call.
    package var coding: JSONCoding = .standard
    /// The request that this answers, which after a redirect is the last one.
    package var sent: SentRequest?
    /// Set if this is the sign-in page that a write was redirected to.
    package var signInPage: WebPage?

    /// Makes a head.
    public init(status: HTTPStatus = .ok, headers: Headers = [:]) {
        self.status = status
        self.headers = headers
        self.headers.isOfReply = true
    }

    /// Whether the server has done what was asked.
    package var isAccepted: Bool { status.isSuccess && signInPage == nil }

    package var date: Date? { headers[.date].flatMap(HTTPDate.parse) }
}

/// The timing of a call's last exchange. A phase that did not happen, or that the engine cannot see, is `nil`.
public struct Metrics: Sendable {
    /// The time spent looking up the name.
    public package(set) var dns: Duration?
    /// The time spent making the TCP connection.
    public package(set) var connect: Duration?
    /// The time spent on the TLS handshake.
    public package(set) var tls: Duration?
    /// The time from the start of the exchange to the reply's first line.
    public package(set) var firstByte: Duration?
    /// The time from the start of the call to the end of the body, for a collected reply.
    public package(set) var total: Duration?
    /// Whether an open connection was used again.
    public package(set) var reusedConnection: Bool?

    /// Whether the body came from a cache, perhaps after the server confirmed it.
    public package(set) var isFromCache: Bool = false

    /// The host and port of the proxy that relayed the reply, and may have written it.
    package var proxy: String?
    /// Whether the reply came before the server had the whole of the request's body.
    package var precedesEndOfRequest: Bool = false
    /// The headers of the redirects that led to a transfer's reply. They may describe the file.
    package var redirectHeaders: [Headers] = []

    package init() {}
}
