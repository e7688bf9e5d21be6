@_exported import RunnelCore
@_exported import RunnelDownload
@_exported import RunnelMiddleware
@_exported import RunnelStreaming
@_exported import RunnelSync
@_exported import RunnelUpload
@_exported import RunnelWebSocket

#if os(Linux)
@_exported import RunnelCurl
#else
@_exported import RunnelURLSession
#endif

extension Client {
    /// Makes a client over the platform's engine: libcurl on Linux, and `URLSession` elsewhere.
    ///
    /// All such clients share one engine and its connections.
    ///
    /// ```swift
    /// let api = Client(baseURL: URL(string: "https://example.com/v1"), headers: ["X-API-Key": key])
    /// let items: [Item] = try await api.send(.get("/items", query: ["page": "2"]))
    /// ```
    ///
    /// - Parameters:
    ///   - baseURL: The URL that relative paths are added to.
    ///   - headers: Headers for every request. A request's own header with the same name wins.
    ///   - middleware: Policies such as retrying and credentials. They are sorted by their stage.
    ///   - options: Timeouts and limits for every request. A request's own options win.
    public init(
        baseURL: URL? = nil, headers: Headers = [:], middleware: [any Middleware] = [],
        options: RequestOptions = RequestOptions()
    ) {
        self.init(baseURL: baseURL, headers: headers, middleware: middleware, options: options, transport: Self.engine)
    }

    /// Makes a client for an environment, over the platform's engine.
    public init(_ environment: APIEnvironment, middleware: [any Middleware] = []) {
        self.init(baseURL: environment.baseURL, headers: environment.headers, middleware: middleware)
    }

    /// A client with no base URL and no middleware.
    public static let shared: Client = Client()

    #if os(Linux)
    private static let engine: any Transport = CurlTransport()
    #else
    private static let engine: any Transport = URLSessionTransport()
    #endif
}
