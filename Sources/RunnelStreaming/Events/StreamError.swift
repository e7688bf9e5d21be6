import RunnelCore

/// A stream whose transport did its job, but whose content is a failure.
public struct StreamError: Error, Sendable, CustomStringConvertible, LocalizedError {
    /// What went wrong. More kinds may come, so a `switch` needs a `default`.
    public struct Kind: Hashable, Sendable {
        private let name: String

        /// The reply is not an event stream.
        public static let wrongContentType: Kind = Kind(name: "wrongContentType")
        /// The stream ended without a required ``EndMarker``.
        public static let missingEndMarker: Kind = Kind(name: "missingEndMarker")
        /// The server sent one of ``StreamOptions/failureEvents``.
        public static let failureEvent: Kind = Kind(name: "failureEvent")
    }

    /// What went wrong.
    public let kind: Kind
    /// The server's event, for ``Kind/failureEvent``.
    public private(set) var event: ServerSentEvent?

    package private(set) var contentType: MediaType?
    package let reason: String

    static func wrongContentType(_ type: MediaType, from peer: String) -> StreamError {
        let name: String = String(excerptOf: type.essence.utf8)
        return StreamError(
            kind: .wrongContentType, contentType: type,
            reason: "The reply from \(peer) is \(name), not text/event-stream.")
    }

    static func missing(_ marker: EndMarker) -> StreamError {
        StreamError(kind: .missingEndMarker, reason: "The stream ended without its end marker, \(marker.name).")
    }

    /// The error for a failure event, as a stand-in for a ``StreamingClient`` throws.
    public static func failure(_ event: ServerSentEvent) -> StreamError {
        StreamError(kind: .failureEvent, event: event, reason: "The server sent the failure event \"\(event.type)\".")
    }

    /// A sentence that names the cause, then the start of a failure event's data.
    public var description: String { event.map { "\(reason) \(String(excerptOf: $0.data.utf8))" } ?? reason }

    /// The same as ``description``.
    public var errorDescription: String? { description }
}
