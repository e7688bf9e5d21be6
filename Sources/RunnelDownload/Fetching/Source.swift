import RunnelCore
import RunnelDigest

/// One URL that has the file.
final class Source: Sendable {
    struct Reply: Sendable {
        var response: Response
        /// Set if the reply is a web page, and the file's name allows that.
        var page: WebPage?
    }

    /// The answers to a request for a range that may say more about the range than about the file.
    private static let rangeRefusals: [HTTPStatus] = [400, 412, 416, 501]

    let request: Request

    private let client: Client
    private let naming: FileNaming
    private let allowsHTML: Bool
    private let renew: (@Sendable () async throws -> Request)?
    private let isUnused: Locked<Bool> = Locked(true)
    private let unread: Locked<Result<Reply, any Error>?> = Locked(nil)

    init(
        _ request: Request, client: Client, naming: FileNaming, allowsHTML: Bool,
        renew: (@Sendable () async throws -> Request)?
    ) {
        self.request = request
        self.client = client
        self.naming = naming
        self.allowsHTML = allowsHTML
        self.renew = renew
    }

    /// What a journal keeps of the URL. A signed link's query is a secret, and differs from one run to the next.
    var name: String { (request.target.origin?.description ?? "") + request.target.path }

    /// Whether the request may be sent for parts of the file, and so more than once.
    var allowsRanges: Bool { request.method == .get && request.isReplayable }

    var hasUnreadReply: Bool { unread.withLock { $0 != nil } }

    var unreadPage: WebPage? { unread.withLock { try? $0?.get().page } }

    func info(at index: Int) throws -> DownloadMachine.SourceInfo {
        let hash = try request.target.query.map { try Digest.hash(Data($0.utf8), by: .sha256) }
        return DownloadMachine.SourceInfo(
            index: index, name: name, query: hash.map { Array($0.prefix(8)).hex }, peer: request.target.peer,
            allowsRanges: allowsRanges)
    }

    /// Keeps the outcome of a request for the whole file, whose head was needed first. The next such request gets it.
    func putBack(_ outcome: Result<Reply, any Error>) { unread.replace(with: outcome) }

    func dropUnreadReply() { try? unread.replace(with: nil)?.get().response.body.discard() }

    /// Asks for the file, or for a range of it. Throws for a status that is a plain failure.
    func send(_ range: RangeRequest? = nil) async throws -> Reply {
        if range == nil, let outcome = unread.replace(with: nil) { return try outcome.get() }
        dropUnreadReply()
        var outgoing = try await nextRequest()
        if let range {
            outgoing.headers[.range] = "bytes=\(range.start)-\(range.end.map { String($0 - 1) } ?? "")"
            outgoing.headers[.ifRange] = range.ifRange
        }
        let response = try await client.sendUnchecked(outgoing)
        if range != nil, Self.rangeRefusals.contains(response.head.status) { return Reply(response: response) }
        return try await reply(from: response, to: outgoing)
    }

    /// Asks for the head alone. Returns `nil` unless that gives a size. A signed link is good only for GET, and some
    /// servers give every HEAD the length 0.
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
            return nil
        }
    }

    /// Asks for the file unless it is no newer than `date`. Returns the head of a 304; any other outcome is put back.
    func notModified(since date: Date) async throws -> ResponseHead? {
        var outgoing = try await nextRequest()
        outgoing.headers["If-Modified-Since"] = HTTPDate.format(date)
        do {
            let response = try await client.sendUnchecked(outgoing)
            if response.head.status == .notModified { return response.head.dated() }
            putBack(.success(try await reply(from: response, to: outgoing)))
        } catch let error as HTTPError {
            putBack(.failure(error))
        }
        return nil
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

    private func reply(from raw: Response, to request: Request) async throws -> Reply {
        var response = try await raw.successful(for: request)
        response.head = response.head.dated()
        let page = allowsHTML ? nil : try await WebPage(peekingAt: &response)
        if let page, naming.rulesOutHTML(given: response.head) { throw page.error }
        return Reply(response: response, page: page)
    }
}

extension WebPage {
    var error: HTTPError { .protocolViolation("\(peer) sent a web page\(titled), not the file.", cause: .webPage) }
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
