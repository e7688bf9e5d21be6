import RunnelCore

/// Refuses a reply that starts something other than the file: a web page, or bytes that cannot be decoded.
struct ReplyCheck: Sendable {
    /// A larger page is taken to be the file until its checksum says otherwise.
    private static let pageLimit: Int = 2 << 20

    let naming: FileNaming
    let options: DownloadOptions

    /// The body can still be read whole.
    func check(_ response: inout Response) async throws {
        let head = response.head
        let coding = head.headers.contentCoding
        // With a checksum, the bytes may be wanted as they are.
        if !coding.isDecodable, naming.kind(given: head).form(of: coding) == .decoded,
            naming.checksum(given: head, in: options) == nil
        {
            _ = try coding.makeDecoder()
        }
        guard head.headers.isLabelledHTML, !wantsHTML(given: head), let page = try await WebPage(peekingAt: &response)
        else { return }
        guard let checksum = naming.checksum(given: head, in: options), try await Self.may(&response, have: checksum)
        else {
            throw HTTPError.protocolViolation(
                "\(page.peer) sent a web page\(page.titled), not the file.", cause: .webPage)
        }
    }

    private func wantsHTML(given head: ResponseHead) -> Bool {
        let disposition = head.headers[.contentDisposition]?.cut(at: ";").before.trimmed.asciiLowercased
        return options.allowsHTML || disposition == "attachment" || naming.kind(given: head).isHTML
    }

    /// It is judged in memory, so that a quota page does not cost the partial file.
    private static func may(_ response: inout Response, have checksum: Checksum) async throws -> Bool {
        guard response.head.headers.contentLength ?? 0 <= pageLimit else { return true }
        let page = await response.peek(past: pageLimit)
        guard try page.end?.get() != nil else { return true }
        var hasher = try FileHasher(ExpectedHash(checksum: checksum), coding: response.head.headers.contentCoding)
        try hasher.update(page.bytes)
        return (try? hasher.finish(of: "")) != nil
    }
}
