import RunnelCore

/// An event, a line or a WebSocket message, as bytes. It is lent to a closure, and must not be kept.
public struct FeedMessage {
    /// What a message is.
    public enum Kind: String, Codable, Sendable {
        /// A server-sent event.
        case event
        /// A line, without its ending.
        case line
        /// A WebSocket's text.
        case text
        /// A WebSocket's bytes.
        case binary
    }

    enum Role { case ordinary, requiredMarker, optionalMarker, failureEvent }

    /// The data, which may not be valid UTF-8.
    public let data: UnsafeRawBufferPointer
    /// The data as JSON, if it is that and ``ProcessingOptions/expectsJSON`` is set.
    public let json: JSONView?

    let entry: UnsafePointer<Batch.Entry>
    /// Its place in its batch.
    let index: Int
    var role: Role = .ordinary

    /// What it is.
    public var kind: Kind { entry.pointee.kind }
    /// An event's type; otherwise empty.
    public var type: String { mark == .damaged ? "" : entry.pointee.type }
    /// An event's ID; otherwise empty.
    public var id: String { entry.pointee.id }
    /// Whether it matches one of ``StreamOptions/endMarkers``.
    public var isEndMarker: Bool { role == .requiredMarker || role == .optionalMarker }

    /// Whether a socket's session has waited for it or has answered it, so that it is not handed out.
    public var isDialogue: Bool { mark == .expected || mark == .answered }
    package var isOrdinary: Bool { role == .ordinary }
    var mark: Batch.Mark { entry.pointee.mark }
    /// Whether it is for the reader, and neither an end nor part of a socket's own dialogue.
    var isContent: Bool { isOrdinary && mark == .none }
    /// A blank line only keeps a connection alive.
    var isBlankLine: Bool { data.isEmpty && kind == .line }
    var event: ServerSentEvent { ServerSentEvent(type: type, data: String(utf8: data), id: id) }
}

/// What a reader makes of a message.
public struct Inspection: Sendable {
    /// What is to become of a message.
    public enum Use: Sendable {
        /// It is handed out.
        case wanted
        /// It is handed out, though what was taken from it is empty.
        case blank
        /// It is filtered out.
        case unwanted
        /// It fails the feed, and does not move the position.
        case failure
        /// It cannot be used. It becomes a ``DeadLetter``, or else the feed goes on and fails at its end.
        case damaged
    }

    /// What is to become of it.
    public var use: Use
    /// The position that it states, for the cursor ``FeedCursor/inspected``.
    public var position: String?
    /// Whether that position was a number in the message's JSON, and so should be sent back as one.
    public var isPositionANumber: Bool = false
    /// Whether the feed is complete after it.
    public var isLast: Bool = false
    /// Why it is ``Use/damaged``, as a clause.
    public var damage: String?

    /// Makes an inspection.
    @inlinable public init(_ use: Use) { self.use = use }

    var isWanted: Bool { use == .wanted || use == .blank }
}
