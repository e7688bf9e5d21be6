import RunnelCore

/// What to do with a reply, given what was asked for. It does no I/O.
enum ResumeDecision: Equatable {
    /// What allows new bytes to be joined to those that are held.
    enum Trust {
        /// The reply must show the validator.
        case validator
        /// The size must agree; the final hash decides.
        case checksum
        /// Nothing may contradict, and the caller compares an overlap.
        case overlap
    }

    /// A request for more of a known version.
    struct Resumption {
        let version: FileVersion
        let offset: Int64
        let trust: Trust
        /// Whether a reply of the whole file is to be skipped through, where it could otherwise replace the bytes.
        var skipsForward: Bool = false
    }

    /// Where a reply's bytes belong.
    struct Placement: Equatable {
        let start: Int64
        /// `nil` when the reply runs to the end of a file of unknown size.
        let end: Int64?
        let version: FileVersion
        /// Whether `Content-Range` placed it.
        let isRange: Bool
        /// Whether a cut can be told from the end: by a length, or by chunks.
        let isDelimited: Bool
    }

    /// The reply continues the held bytes; if it is not confirmed, only by the resumption's trust.
    case carryOn(Placement, isConfirmed: Bool)
    /// The reply starts a file from its first byte. The reason says why earlier bytes are dropped.
    case begin(Placement, reason: String?)
    /// Neither the reply nor the held bytes can be used: ask for the whole file.
    case startOver(reason: String)
    /// Nothing follows the held bytes.
    case complete

    /// Decides on a 2xx, or on the refusal of a range.
    init(_ head: ResponseHead, resuming asked: Resumption?) throws {
        if let asked, !head.status.isSuccess {
            let total = head.headers[.contentRange].flatMap(ContentRange.init)?.total
            let isAtEnd =
                total == asked.offset && asked.version.size == nil
                && asked.version.mismatch(with: FileVersion(head, size: total)) == nil
            self = isAtEnd ? .complete : .startOver(reason: "The server refused the range that is missing.")
            return
        }
        guard let asked else {
            self = .begin(try Placement(startOf: head), reason: nil)
            return
        }
        try Placement.checkStatus(of: head)
        guard let placement = Placement(head), placement.start <= asked.offset else {
            self = .startOver(reason: "The server sent a range that does not fit.")
            return
        }
        self = Self.compare(placement, with: asked)
    }

    private static func compare(_ placement: Placement, with asked: Resumption) -> ResumeDecision {
        guard let mismatch = asked.version.mismatch(with: placement.version) else {
            return .carryOn(placement, isConfirmed: true)
        }
        let isContradicted = asked.version.isContradicted(by: placement.version)
        let hasSameSize = placement.version.size != nil && placement.version.size == asked.version.size
        let fitsSize = hasSameSize || asked.version.size == nil
        let isUsable = placement.isRange || asked.skipsForward
        switch asked.trust {
        case .checksum where isUsable && fitsSize, .overlap where isUsable && fitsSize && !isContradicted:
            return .carryOn(placement, isConfirmed: false)
        default:
            // An unlabelled slice looks like a whole file of another size, unless a validator shows a real change.
            return !placement.isRange && (isContradicted || hasSameSize)
                ? .begin(placement, reason: mismatch) : .startOver(reason: mismatch)
        }
    }
}

extension ResumeDecision.Placement {
    static func checkStatus(of head: ResponseHead) throws {
        guard ![200, 203, 206].contains(head.status.code) else { return }
        throw HTTPError.protocolViolation("The reply from \(head.target.peer) was \(head.status), not a file.")
    }

    /// Throws unless the reply has a file from its first byte.
    init(startOf head: ResponseHead) throws {
        try Self.checkStatus(of: head)
        guard let placement = Self(head), placement.start == 0 else {
            throw HTTPError.protocolViolation("The Content-Range from \(head.target.peer) does not fit the request.")
        }
        self = placement
    }

    /// `Content-Range` places the bytes, even on a 200. Returns `nil` if the headers contradict each other.
    init?(_ head: ResponseHead) {
        let isChunked = head.headers.isChunked
        let length = isChunked ? nil : head.headers.contentLength
        guard let range = head.headers[.contentRange].flatMap(ContentRange.init), let span = range.span else {
            guard head.status != .partialContent else { return nil }
            self.init(
                start: 0, end: length, version: FileVersion(head, size: length), isRange: false,
                isDelimited: isChunked || length != nil)
            return
        }
        guard length == nil || length == span.length else { return nil }
        self.init(
            start: span.lowerBound, end: span.upperBound, version: FileVersion(head, size: range.total), isRange: true,
            isDelimited: true)
    }
}
