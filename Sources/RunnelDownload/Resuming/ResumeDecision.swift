import RunnelCore

/// What to do with a reply, given what was asked for. It does no I/O.
enum ResumeDecision: Equatable {
    /// A request for the rest of a known version.
    struct Resumption {
        let version: FileVersion
        let offset: Int64
    }

    /// Where a reply's bytes belong.
    struct Placement: Equatable {
        let start: Int64
        /// `nil` when the reply runs to the end of a file of unknown size.
        let end: Int64?
        let version: FileVersion
    }

    /// The reply is of the version on disk.
    case carryOn(Placement)
    /// The reply starts a file from its first byte. The reason says why earlier bytes are dropped.
    case begin(Placement, reason: String?)
    /// Neither the reply nor the bytes on disk can be used: ask for the whole file.
    case startOver(reason: String)
    /// Nothing follows the bytes on disk.
    case complete

    /// Decides on a 2xx, or on a 416 to a resumption.
    init(_ head: ResponseHead, resuming asked: Resumption?, now: Date = Date()) throws {
        let range: ContentRange? = head.headers[.contentRange].flatMap(ContentRange.init)
        if head.status == .rangeNotSatisfiable, let asked {
            let reply: FileVersion = FileVersion(head, size: range?.total, now: now)
            let isAtEnd: Bool = range?.total == asked.offset && asked.version.doubt(about: reply) == nil
            self = isAtEnd ? .complete : .startOver(reason: "The server refused the range that is missing.")
            return
        }
        guard [200, 203, 206].contains(head.status.code) else {
            throw HTTPError.protocolViolation("The reply from \(head.target.peer) was \(head.status), not a file.")
        }
        let placement: Placement? = Self.placement(of: head, range: range, now: now)
        guard let asked else {
            guard let placement, placement.start == 0 else {
                throw HTTPError.protocolViolation(
                    "The Content-Range from \(head.target.peer) does not fit the request.")
            }
            self = .begin(placement, reason: nil)
            return
        }
        guard let placement, placement.start <= asked.offset else {
            self = .startOver(reason: "The server sent a range that does not fit.")
            return
        }
        guard let doubt = asked.version.doubt(about: placement.version) else {
            self = .carryOn(placement)
            return
        }
        // An unlabelled slice looks like a whole file of another size, unless a validator shows a real change.
        let isWhole: Bool =
            range?.span == nil
            && (asked.version.isContradicted(by: placement.version)
                || (placement.end != nil && placement.end == asked.version.size))
        self = isWhole ? .begin(placement, reason: doubt) : .startOver(reason: doubt)
    }

    /// `Content-Range` places the bytes, even on a 200. Returns `nil` if the headers contradict each other.
    private static func placement(of head: ResponseHead, range: ContentRange?, now: Date) -> Placement? {
        let length: Int64? = head.headers.list(.transferEncoding).contains("chunked") ? nil : head.headers.contentLength
        guard let span = range?.span else {
            guard head.status != .partialContent else { return nil }
            return Placement(start: 0, end: length, version: FileVersion(head, size: length, now: now))
        }
        guard length == nil || length == span.upperBound - span.lowerBound else { return nil }
        return Placement(
            start: span.lowerBound, end: span.upperBound, version: FileVersion(head, size: range?.total, now: now))
    }
}
