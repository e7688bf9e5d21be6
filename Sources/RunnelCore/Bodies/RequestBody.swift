/// A recipe for a request's body. It knows its length, where there is one, and whether it can be sent again.
public struct RequestBody: Sendable {
    private enum Content {
        case bytes(Data)
        case source(length: Int64?, open: @Sendable () throws -> any ChunkSource)
        /// It holds JSON values, which wait for the coding of the client that sends them.
        case unencoded(@Sendable (JSONCoding) throws -> RequestBody)
    }

    /// The `Content-Type` for a request that sets none.
    public let contentType: MediaType?
    /// Whether a redirect or a retry can send the body again.
    package let isReplayable: Bool
    /// The path of a body that is one whole file.
    package private(set) var filePath: String?
    private let content: Content

    private init(_ content: Content, type: MediaType?, isReplayable: Bool = true) {
        self.content = content
        contentType = type
        self.isReplayable = isReplayable
    }

    package init(
        length: Int64?, contentType: MediaType?, isReplayable: Bool = true,
        open: @escaping @Sendable () throws -> any ChunkSource
    ) {
        self.init(.source(length: length, open: open), type: contentType, isReplayable: isReplayable)
    }

    package init(
        contentType: MediaType, isReplayable: Bool = true,
        encode: @escaping @Sendable (JSONCoding) throws -> RequestBody
    ) {
        self.init(.unencoded(encode), type: contentType, isReplayable: isReplayable)
    }

    /// The number of bytes; `nil` if it is not known, and then the body is sent in chunks.
    public var length: Int64? {
        switch content {
        case .bytes(let data): Int64(data.count)
        case .source(let length, _): length
        case .unencoded(let encode): try? encode(.standard).length
        }
    }

    /// The bytes of a body that is whole in memory. JSON that no client has encoded yet has the standard coding.
    public var data: Data? {
        switch content {
        case .bytes(let data): data
        case .source: nil
        case .unencoded(let encode): try? encode(.standard).data
        }
    }

    package var isEncoded: Bool { if case .unencoded = content { false } else { true } }

    /// This body with its JSON values encoded, if they are not yet.
    package func encoded(by coding: JSONCoding) throws -> RequestBody {
        guard case .unencoded(let encode) = content else { return self }
        return try encode(coding)
    }

    /// Starts one reading of the body.
    package func open() throws -> any ChunkSource {
        switch content {
        case .bytes(let data): DataSource(data: data)
        case .source(_, let open): try open()
        case .unencoded(let encode): try encode(.standard).open()
        }
    }

    /// Bytes in memory.
    public static func bytes(_ data: Data, type: MediaType? = .binary) -> RequestBody {
        RequestBody(.bytes(data), type: type)
    }

    /// Text, as UTF-8.
    public static func text(_ text: String, type: MediaType? = .text) -> RequestBody {
        bytes(Data(text.utf8), type: type)
    }

    /// A value as JSON. It is encoded once: now if you give a `coding`, or else by the client that sends it.
    public static func json(_ value: some Encodable & Sendable, coding: JSONCoding? = nil) throws -> RequestBody {
        let body = RequestBody(contentType: .json) { bytes(try $0.encode(value), type: .json) }
        return try coding.map(body.encoded) ?? body
    }

    /// A URL-encoded form.
    public static func form(_ items: QueryItems) -> RequestBody {
        text(items.encoded, type: .form)
    }

    /// A file, or a range of it, read as it is sent. Throws now if it cannot be read.
    ///
    /// If its size or modification time changes from now on, the request fails before its last bytes are sent.
    public static func file(_ path: String, range: Range<Int64>? = nil, type: MediaType? = .binary) throws
        -> RequestBody
    {
        // Checked before opening, since opening a pipe waits for a writer.
        guard FileStatus(path: path)?.isRegular != false else {
            throw FileError(.unreadable, path, because: "it is not a regular file")
        }
        let file = try File(path, .read)
        let status = try file.status()
        let size = status.size
        // Files such as those under /proc say that they are empty, and are not.
        if size == 0, range == nil, case let data = try file.readAll(limit: 64 << 20), !data.isEmpty {
            return bytes(data, type: type)
        }
        let span = range ?? 0..<size
        guard span.lowerBound >= 0, span.upperBound <= size else {
            throw FileError(.unreadable, path, because: "it has \(size) bytes, which do not include the range \(span)")
        }
        var body = RequestBody(length: span.upperBound - span.lowerBound, contentType: type) {
            FileSource(file: try File(path, .read), range: span, original: status)
        }
        body.filePath = range == nil ? path : nil
        return body
    }

    /// Chunks from a producer, which is called anew for each time that the body is sent.
    public static func stream<Chunks: AsyncSequence>(
        length: Int64? = nil, type: MediaType? = .binary, _ produce: @escaping @Sendable () throws -> Chunks
    ) -> RequestBody where Chunks.Element == Data, Chunks: Sendable {
        RequestBody(length: length, contentType: type) { measured(SequenceSource(try produce()), length: length) }
    }

    /// Chunks that can be read only once. A redirect that needs them again fails, and nothing retries them.
    public static func oneShot<Chunks: AsyncSequence & Sendable>(
        _ chunks: Chunks, length: Int64? = nil, type: MediaType? = .binary
    ) -> RequestBody where Chunks.Element == Data {
        let slot = SourceSlot(measured(SequenceSource(chunks), length: length))
        return RequestBody(length: length, contentType: type, isReplayable: false) {
            guard let source = slot.take() else {
                throw HTTPError.invalidRequest("The request's body can be read only once, and it is needed again.")
            }
            return source
        }
    }

    private static func measured(_ source: any ChunkSource, length: Int64?) -> any ChunkSource {
        length.map { MeasuredSource(base: source, remaining: max($0, 0)) } ?? source
    }
}

extension RequestBody {
    package func collect(upTo limit: Int) async throws -> Data {
        try await ResponseBody(source: open()).collect(upTo: limit, naming: "The request's body")
    }
}
