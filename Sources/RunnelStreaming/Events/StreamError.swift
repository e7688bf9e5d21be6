import RunnelCore

/// A stream whose transport did its job, but whose content is a failure.
public struct StreamError: RunnelError {
    /// What went wrong. More kinds may come, so a `switch` needs a `default`.
    public struct Kind: Hashable, Sendable {
        private let name: String

        /// The reply is not an event stream.
        public static let wrongContentType: Kind = Kind(name: "wrongContentType")
        /// The stream ended without a required ``EndMarker``.
        public static let missingEndMarker: Kind = Kind(name: "missingEndMarker")
        /// The server sent one of ``StreamOptions/failureEvents``.
        public static let failureEvent: Kind = Kind(name: "failureEvent")
        /// The server reported an error inside the stream. Only ``Feed/checkingErrors()`` throws it.
        public static let reportedError: Kind = Kind(name: "reportedError")
        /// A model's answer stopped before its ending. Only ``Feed/checkingErrors()`` throws it.
        public static let unfinishedAnswer: Kind = Kind(name: "unfinishedAnswer")
    }

    /// What went wrong.
    public let kind: Kind
    /// The server's event or line, for ``Kind/failureEvent``, and for ``Kind/reportedError`` if the error was in one.
    public private(set) var event: ServerSentEvent?
    /// The server's own words, up to 4 KiB: the message of its error, or the start of a reply of the wrong type.
    public private(set) var serverMessage: String?

    package private(set) var contentType: MediaType?
    package let reason: String

    static func wrongContentType(_ type: MediaType, from peer: String, body: Data) -> StreamError {
        let name = String(excerptOf: type.essence.utf8)
        return StreamError(
            kind: .wrongContentType, serverMessage: body.isEmpty ? nil : String(excerptOf: body, limit: 1024),
            contentType: type, reason: "The reply from \(peer) is \(name), not text/event-stream.")
    }

    static func missing(_ marker: EndMarker) -> StreamError {
        StreamError(kind: .missingEndMarker, reason: "The stream ended without its end marker, \(marker.name).")
    }

    static let missingMatch: StreamError = StreamError(
        kind: .missingEndMarker, reason: "The stream ended before any message matched the end condition.")

    static func unfinishedAnswer(lacking ending: String) -> StreamError {
        StreamError(kind: .unfinishedAnswer, reason: "The answer is unfinished: the stream ended without \(ending).")
    }

    static func reported(_ message: String, in event: ServerSentEvent?) -> StreamError {
        StreamError(kind: .reportedError, event: event, serverMessage: message, reason: "The server reported an error.")
    }

    static func matchedFailure(_ event: ServerSentEvent) -> StreamError {
        StreamError(kind: .failureEvent, event: event, reason: "A message matched the failure condition.")
    }

    /// The error for a failure event, as a stand-in for a ``StreamingClient`` throws.
    public static func failure(_ event: ServerSentEvent) -> StreamError {
        StreamError(
            kind: .failureEvent, event: event,
            serverMessage: Data(event.data.utf8).withUnsafeBytes(ErrorForms.message(in:)),
            reason: "The server sent the failure event \"\(event.type)\".")
    }

    /// What the server said: all of a failure event's data, or else its message.
    package var detail: String? { kind == .failureEvent ? event?.data : serverMessage }

    /// A sentence that names the cause, then the start of what the server said.
    public var description: String { detail.map { "\(reason) \(String(excerptOf: $0.utf8))" } ?? reason }

}
