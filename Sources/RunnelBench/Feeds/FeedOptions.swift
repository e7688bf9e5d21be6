import RunnelCore
import RunnelQuery
import RunnelStreaming
import RunnelWebSocket

/// How a ``Benchmark/Kind/feed`` benchmark publishes messages, and how its subscribers connect.
///
/// The benchmark's request is the subscription: a WebSocket for a `ws` or `wss` URL, and otherwise events or lines, by the
/// type of the reply. Its rate, ten a second by default, is that of the messages.
public struct FeedOptions: Sendable {
    static let defaultRate: Double = 10

    /// What publishes a message. It is sent with ``body``, as a POST unless it has a method other than GET.
    public var publishRequest: Request?
    /// The body of each message. `{{mark}}` stands for a text of letters, digits and dashes by which it is recognised.
    public var body: String = MessageTemplate.placeholder
    /// The time over which the subscribers connect.
    public var ramp: Duration = .zero
    /// What a subscriber sends first on each WebSocket.
    public var subscription: [WebSocketMessage] = []
    /// Reads the position to resume from in a message's JSON. By default that is the ID of a server-sent event.
    public var cursor: (@Sendable (JSONView) -> String?)?
    /// The query parameter that carries the position. By default the `Last-Event-ID` header does.
    public var cursorParameter: String?
    /// The waits between the connections of a subscriber, and the failures that are worth another.
    public var retry: RetryPolicy = .reconnecting

    /// Makes the default options.
    public init() {}

    var publishing: Request {
        get throws {
            guard var request = publishRequest else {
                throw HTTPError.invalidRequest("A benchmark of a feed needs a request that publishes.")
            }
            if request.method == .get { request.method = .post }
            request.body = nil
            return request
        }
    }
}

/// The body of a published message, with places for its mark.
struct MessageTemplate: Sendable {
    static let placeholder: String = "{{mark}}"

    private let parts: [String]

    init(_ text: String) throws {
        parts = text.split(separator: Self.placeholder, omittingEmptySubsequences: false).map(String.init)
        guard parts.count > 1 else {
            throw HTTPError.invalidRequest(
                "The body to publish has no \(Self.placeholder), by which a message is recognised when it arrives.")
        }
    }

    var type: MediaType { filled(with: "mark").withUnsafeBytes { JSONView($0) == nil ? .text : .json } }

    func filled(with mark: String) -> Data { Data(parts.joined(separator: mark).utf8) }
}
