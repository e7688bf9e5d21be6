import RunnelCore

/// A `multipart/form-data` body (RFC 7578): parts in order, whose names may repeat. An array literal makes one.
///
/// Files are read as they are sent, one at a time, with no temporary copy.
public struct MultipartForm: Sendable, ExpressibleByArrayLiteral {
    /// One field or file.
    public struct Part: Sendable {
        /// The field's name.
        public var name: String
        /// The file name to tell the server; `nil` for a plain field.
        public var fileName: String?
        /// The part's `Content-Type`, if it has one.
        public var type: MediaType?
        /// The contents.
        public var body: RequestBody

        /// A part with any body, such as a stream. Without `type`, it is guessed from `fileName`, or is the body's.
        public init(_ name: String, body: RequestBody, fileName: String? = nil, type: MediaType? = nil) {
            self.name = name
            self.body = body
            self.fileName = fileName
            self.type = type ?? fileName.flatMap(MediaType.init(fileName:)) ?? body.contentType
        }

        /// A plain field.
        public static func text(_ name: String, _ value: String) -> Part { Part(name, body: .text(value, type: nil)) }

        /// Bytes in memory.
        public static func data(_ name: String, _ data: Data, fileName: String? = nil, type: MediaType? = nil) -> Part {
            Part(name, body: .bytes(data), fileName: fileName, type: type)
        }

        /// A value as JSON.
        public static func json(_ name: String, _ value: some Encodable & Sendable, coding: JSONCoding? = nil) throws
            -> Part
        {
            Part(name, body: try .json(value, coding: coding))
        }

        /// A file, by default under its own name. Throws now if it cannot be read.
        public static func file(_ name: String, path: String, fileName: String? = nil, type: MediaType? = nil) throws
            -> Part
        {
            let own = path.lastComponent
            return Part(
                name, body: try .file(path, type: MediaType(fileName: own) ?? .binary), fileName: fileName ?? own,
                type: type)
        }
    }

    /// The parts, in the order in which they are sent.
    public var parts: [Part]
    /// The boundary; a random one by default. One of your own is checked against the contents as they are sent.
    package var boundary: String?

    /// Makes a form.
    public init(_ parts: [Part], boundary: String? = nil) {
        self.parts = parts
        self.boundary = boundary
    }

    /// Makes a form of these parts.
    public init(arrayLiteral parts: Part...) { self.init(parts) }

    /// This form with each one-shot part, and each of unknown length, read into memory or a temporary file.
    /// It then has an exact length, as S3 demands, and can be sent again.
    public func spooled() async throws -> MultipartForm {
        var form = self
        for (index, part) in parts.enumerated() where part.body.isEncoded {
            guard !part.body.isReplayable || part.body.length == nil else { continue }
            var spool = Spool()
            for try await chunk in ResponseBody(source: try part.body.open()) { try spool.append(chunk) }
            form.parts[index].body = spool.body(type: part.body.contentType)
        }
        return form
    }
}
