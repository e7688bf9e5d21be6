import RunnelCore

/// A stream whose transport did its job, but whose content is a failure.
public struct StreamError: RunnelError {
    /// What went wrong. More kinds may come, so a `switch` needs a `default`.
    public struct Kind: Hashable, Sendable {
        private let name: String

        /// The reply is not what was asked for: no event stream, or no JSON.
        public static let wrongContentType: Kind = Kind(name: "wrongContentType")
        /// The stream ended without a required ``EndMarker``.
        public static let missingEndMarker: Kind = Kind(name: "missingEndMarker")
        /// The server sent one of ``StreamOptions/failureEvents``.
        public static let failureEvent: Kind = Kind(name: "failureEvent")
        /// The server reported an error inside the stream.
        public static let reportedError: Kind = Kind(name: "reportedError")
        /// An answer stopped before its ending, was cut short by the server, or never began.
        public static let unfinishedAnswer: Kind = Kind(name: "unfinishedAnswer")
        /// An answer ended for a reason that is not known to be good, such as a content filter.
        public static let abnormalFinish: Kind = Kind(name: "abnormalFinish")
        /// A model refused to answer, or a tool reported a failure.
        public static let refusal: Kind = Kind(name: "refusal")
        /// An answer had text or a tool call, and nothing was taken from it.
        public static let missedAnswer: Kind = Kind(name: "missedAnswer")
        /// A handler has failed on so many messages in a row that no more become dead letters.
        public static let brokenHandler: Kind = Kind(name: "brokenHandler")
        /// A message starts like a JSON object and is not one, or its reader has found it to be of no use.
        public static let damagedMessage: Kind = Kind(name: "damagedMessage")
        /// Messages were handled, and none had a position to resume from.
        public static let noPosition: Kind = Kind(name: "noPosition")
        /// More messages share one position than can be told from a replay.
        public static let crowdedPosition: Kind = Kind(name: "crowdedPosition")
        /// The saved position is that of another feed.
        public static let otherFeed: Kind = Kind(name: "otherFeed")
    }

    /// What went wrong.
    public let kind: Kind
    /// The server's event or line, for ``Kind/failureEvent``, and for ``Kind/reportedError`` if the error was in one.
    public private(set) var event: ServerSentEvent?
    /// The server's own words, up to 4 KiB: the message of its error, or the start of a reply of the wrong type.
    public private(set) var serverMessage: String?

    /// What the reply seems to be, for ``Kind/wrongContentType``.
    public private(set) var contentType: MediaType?
    package let reason: String

    init(_ kind: Kind, _ reason: String, serverMessage: String? = nil, event: ServerSentEvent? = nil) {
        self.kind = kind
        self.reason = reason
        self.serverMessage = serverMessage
        self.event = event
    }

    /// `start` is that of the reply.
    static func wrongContent(_ reason: String, type: MediaType?, start: String?) -> StreamError {
        var error = StreamError(.wrongContentType, reason, serverMessage: start)
        error.contentType = type
        return error
    }

    static func reported(_ message: String, in event: ServerSentEvent?) -> StreamError {
        StreamError(.reportedError, "The server reported an error.", serverMessage: message, event: event)
    }

    /// The error for a failure event, as a stand-in for a ``StreamingClient`` throws.
    public static func failure(_ event: ServerSentEvent) -> StreamError {
        StreamError(
            .failureEvent, "The server sent the failure event \"\(event.type)\".",
            serverMessage: Data(event.data.utf8).withUnsafeBytes(ErrorForms.message(in:)), event: event)
    }

    /// What the server said: all of a failure event's data, or else its message.
    package var detail: String? { kind == .failureEvent ? event?.data : serverMessage }

    /// A sentence that names the cause, then the start of what the server said.
    public var description: String { detail.map { "\(reason) \(String(excerptOf: $0.utf8))" } ?? reason }

}
