extension HTTPClient {
    /// The pages of a list, each fetched when the loop asks for it.
    public func pages<Page>(from first: Endpoint<Page>, by paging: Paging<Page>) -> Pages<Page> {
        Pages(client: self, first: first, paging: paging)
    }
}

/// The pages of a list. A cursor or link that repeats throws, since the list would never end.
public struct Pages<Page>: AsyncSequence, Sendable {
    fileprivate let client: any HTTPClient
    fileprivate let first: Endpoint<Page>
    fileprivate let paging: Paging<Page>

    /// Starts from the first page.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(pages: self, upcoming: .success(first.request)) }

    /// Fetches one page for each call.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let pages: Pages
        /// A bad link is thrown only after the page that held it has been delivered.
        fileprivate var upcoming: Result<Request, any Error>?
        fileprivate var seen: Set<Target> = []

        /// The next page, or `nil` after the last.
        public mutating func next() async throws -> Page? {
            guard let request = try upcoming.moveOut()?.get() else { return nil }
            try Task.checkCancellation()
            let endpoint = Endpoint(request) { [first = pages.first] in
                (try first.decode($0, head: $1), $1)
            }
            let (page, head): (Page, ResponseHead) = try await pages.client.send(endpoint)
            seen.formUnion([request.target, head.target])
            do {
                upcoming = try following(request, page: page, head: head).map(Result.success)
            } catch {
                upcoming = .failure(error)
            }
            return page
        }

        private func following(_ request: Request, page: Page, head: ResponseHead) throws -> Request? {
            guard let target = try pages.paging.next(request.target, page, head) else { return nil }
            guard !seen.contains(target) else {
                throw HTTPError.protocolViolation(
                    "\(head.target.peer) named a page that it has sent already as the next one.")
            }
            var next = request
            guard target.origin != nil else {
                next.target = target
                return next
            }
            // The reply has the marks of the client's headers too.
            next.headers.adoptMarks(of: head.headers)
            // A path was sent to the base URL, wherever a redirect has led since.
            next.move(
                to: target, from: request.target.origin ?? head.sent?.request.originalOrigin ?? head.target.origin)
            return next
        }
    }
}
