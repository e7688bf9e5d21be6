import RunnelCore

/// Finds the final head among the lines of a reply, which has interim heads and trailers too.
package struct HeadReader {
    private let target: Target
    private let limit: Int
    private let isStrict: Bool
    private var parser: HeadParser = HeadParser()
    private var size: Int = 0
    private var firstByte: Duration?
    private var isPastHead: Bool = false

    /// `isStrict` adds the checks that libcurl makes, for bytes that it has not seen.
    package init(for request: Request, isStrict: Bool = false) {
        self.isStrict = isStrict
        target = request.target
        limit = request.options.headLimit
    }

    package mutating func read(_ line: UnsafeRawBufferPointer, at time: @autoclosure () -> Duration) throws
        -> ResponseHead?
    {
        firstByte = firstByte ?? time()
        var input = line[...]
        return try read(from: &input)
    }

    /// Takes bytes from the front of `input`, up to the end of one head. It returns `nil` for an interim one too.
    mutating func read(from input: inout Slice<UnsafeRawBufferPointer>) throws -> ResponseHead? {
        guard size >= 5 || zip("HTTP/".utf8.dropFirst(size), input).allSatisfy(==) else {
            throw HTTPError.protocolViolation("The reply from \(target.peer) is not HTTP.")
        }
        let offered = input.count
        let parsed = isPastHead ? nil : parser.parse(&input)
        size += isPastHead ? offered : offered - input.count
        guard size <= limit else {
            throw HTTPError.tooLarge(
                "The header section of the reply from \(target.peer)", limit: limit, cause: .maxHeadSize)
        }
        guard let parsed else { return nil }
        guard parsed.words.count > 1, let code = parsed.words[1].decimal, (100...999).contains(code) else {
            throw HTTPError.protocolViolation("The reply from \(target.peer) has no valid status line.")
        }
        if isStrict, parsed.hasBadLine || !["HTTP/1.0", "HTTP/1.1"].contains(parsed.words[0]) {
            throw HTTPError.protocolViolation(
                "The header section of the reply from \(target.peer) is not valid HTTP/1.1.")
        }
        guard code >= 200 || code == 101 else { return nil }
        var head = ResponseHead(status: HTTPStatus(Int(code)), headers: parsed.headers)
        head.target = target
        head.version = parsed.words[0]
        head.metrics.firstByte = firstByte
        try head.validateFraming()
        isPastHead = true
        return head
    }
}
