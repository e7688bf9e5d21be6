import RunnelCore
import RunnelDigest

/// One URL that has the file.
final class Source: Sendable {
    private struct State {
        var hasAnswered: Bool = false
        /// Whether the server has refused a request without a closed range, and taken one with it.
        var needsClosedRanges: Bool = false
        var unread: Result<Response, any Error>?
    }

    /// The answers to a request for a range that may say more about the range than about the file.
    private static let rangeRefusals: [HTTPStatus] = [400, 412, 416, 501]
    /// How much is asked for at once where every range needs an end. CloudFront serves up to 50 GB.
    private static let closedRangeLength: Int64 = 16 << 30

    let request: Request

    private let client: Client
    private let replyCheck: ReplyCheck
    private let deadOrigins: DeadOrigins?
    private let renew: (@Sendable () async throws -> Request)?
    private let isUnused = Locked(true)
    private let state = Locked(State())

    init(
        _ request: Request, client: Client, replyCheck: ReplyCheck, deadOrigins: DeadOrigins?,
        renew: (@Sendable () async throws -> Request)?
    ) {
        self.deadOrigins = deadOrigins
        self.request = request
        self.client = client
        self.replyCheck = replyCheck
        self.renew = renew
    }

    /// What a journal keeps of the URL. A signed link's query is a secret, and differs from one run to the next.
    var name: String { (request.target.origin?.description ?? "") + request.target.path }

    /// Whether the request may be sent for parts of the file, and so more than once.
    var allowsRanges: Bool { request.method == .get && request.isReplayable }

    /// Whether the link may be signed for GET only, or work only once.
    var mayBeSigned: Bool { request.target.query != nil }

    var hasAnswered: Bool { state.withLock { $0.hasAnswered } }
    var hasUnreadReply: Bool { state.withLock { $0.unread != nil } }

    func info(at index: Int) throws -> DownloadMachine.SourceInfo {
        let hash = try request.target.query.map { try Digest.hash(Data($0.utf8), by: .sha256) }
        return DownloadMachine.SourceInfo(
            index: index, name: name, query: hash.map { Array($0.prefix(8)).hex }, peer: request.target.peer,
            allowsRanges: allowsRanges)
    }

    /// Keeps the outcome of a request for the whole file, whose head was needed first. The next such request gets it.
    func putBack(_ outcome: Result<Response, any Error>) { state.withLock { $0.unread = outcome } }

    func dropUnreadReply() { try? state.withLock { $0.unread.moveOut() }?.get().body.discard() }

    /// Asks for the file, or for a range of it. Throws for a status that is a plain failure.
    func send(_ range: RangeRequest? = nil) async throws -> Response {
        if range == nil, let outcome = state.withLock({ $0.unread.moveOut() }) { return try outcome.get() }
        dropUnreadReply()
        let closesRange = state.withLock { $0.needsClosedRanges }
        var response = try await exchange(closesRange ? Self.closed(range) : range)
        if response.head.status == 400, allowsRanges, range?.end == nil, !closesRange {
            response = try await tryClosedRange(for: range, after: response)
        }
        if range != nil, Self.rangeRefusals.contains(response.head.status) { return response }
        response = try await response.successful(for: request)
        response.head = response.head.dated()
        if range == nil || response.head.status == .ok { try await replyCheck.check(&response) }
        return response
    }

    /// Asks for the head alone. Returns `nil` unless that gives a size, since some servers give every HEAD the length 0.
    func head() async throws -> ResponseHead? {
        var outgoing = try await nextRequest()
        outgoing.method = .head
        outgoing.body = nil
        do {
            let response = try await client.sendUnchecked(outgoing)
            // Reading to the end leaves the connection for the next request.
            _ = try await response.body.collect(upTo: 0)
            return response.head.status == .ok && response.head.headers.contentLength ?? 0 > 0
                ? response.head.dated() : nil
        } catch let error as HTTPError where !error.isTotalTimeout {
            // A GET would not connect either, so this counts as its first try.
            if case .transport(let failure) = error, !failure.mayHaveBeenSent { putBack(.failure(error)) }
            return nil
        }
    }

    /// Asks for what follows `size` bytes, if the file still has `date`. A refusal of that may tell all that a HEAD would.
    func headOfRefusal(past size: Int64, if date: String) async throws -> ResponseHead? {
        guard let response = try await ignoringFailure({ try await send(RangeRequest(start: size, ifRange: date)) })
        else { return nil }
        var head = response.head
        if head.status == .ok { putBack(.success(response)) }
        guard head.status == .rangeNotSatisfiable, head.headers.contains(.lastModified),
            let total = head.headers[.contentRange].flatMap(ContentRange.init)?.total,
            !ExpectedHash.isWithheld(by: head)
        else { return nil }
        // These describe the refusal's own body.
        head.headers.remove { [.contentRange, .contentType, "Transfer-Encoding"].contains($0) }
        head.headers[.contentLength] = "\(total)"
        return head.dated()
    }

    /// Asks for a few bytes. Returns `nil` for any other outcome, and puts back one that has the whole file.
    func sample(_ range: Range<Int64>) async throws -> Data? {
        try await ignoringFailure { () -> Data? in
            let response = try await send(RangeRequest(start: range.lowerBound, end: range.upperBound))
            guard response.head.status.isSuccess, let placement = ResumeDecision.Placement(response.head) else {
                return nil
            }
            if !placement.isRange { putBack(.success(response)) }
            guard placement.isRange, placement.start == range.lowerBound, placement.end == range.upperBound else {
                return nil
            }
            return try await response.body.collect(upTo: range.count)
        } ?? nil
    }

    /// Some CDNs refuse a very large file unless a closed range is asked for. Returns `refusal` if that does not help.
    private func tryClosedRange(for range: RangeRequest?, after refusal: Response) async throws -> Response {
        var refusal = refusal
        refusal.body = ResponseBody(try await refusal.errorBody(for: request))
        let second = try await ignoringFailure { try await exchange(Self.closed(range)) }
        guard let second, second.head.status.isSuccess else { return refusal }
        state.withLock { $0.needsClosedRanges = true }
        return second
    }

    private static func closed(_ range: RangeRequest?) -> RangeRequest {
        var closed = range ?? RangeRequest(start: 0)
        closed.end = (closed.start..<(closed.end ?? .max)).first(closedRangeLength).upperBound
        return closed
    }

    private func exchange(_ range: RangeRequest?) async throws -> Response {
        var outgoing = try await nextRequest()
        if let range {
            outgoing.headers[.range] = "bytes=\(range.start)-\(range.end.map { String($0 - 1) } ?? "")"
            outgoing.headers[.ifRange] = range.ifRange
        }
        let response = try await client.sendUnchecked(outgoing)
        state.withLock { $0.hasAnswered = true }
        deadOrigins?.noteConnection(of: request)
        return response
    }

    private func ignoringFailure<Value>(_ work: () async throws -> Value) async throws -> Value? {
        do {
            return try await work()
        } catch let error as HTTPError where !error.isTotalTimeout {
            return nil
        }
    }

    private func nextRequest() async throws -> Request {
        var outgoing = request
        if let renew, !isUnused.replace(with: false) {
            outgoing = try await renew()
            outgoing.options = request.options
            outgoing.call = request.call
        }
        // Ranges count stored bytes, so nothing may be encoded on the way or decoded here.
        outgoing.headers[.acceptEncoding] = "identity"
        outgoing.headers[.ifRange] = nil
        outgoing.options.decompresses = false
        return outgoing
    }
}

extension ResponseHead {
    /// A reply without a date has the time when it was received (RFC 9110, section 6.6.1).
    fileprivate func dated() -> ResponseHead {
        guard !headers.contains(.date) else { return self }
        var head = self
        head.headers[.date] = HTTPDate.format(Date())
        return head
    }
}
