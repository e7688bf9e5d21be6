/// Header fields in order; a name may repeat.
///
/// Literals cannot throw, so a bad name or value is refused when the request is sent, or earlier by ``validate()``.
public struct Headers: Hashable, Sendable, ExpressibleByDictionaryLiteral {
    /// One header line.
    public struct Field: Hashable, Sendable {
        /// The field's name.
        public let name: HeaderName
        /// The field's value. A received one is read as UTF-8, or else as Latin-1.
        public let value: String
        private let isLatin1: Bool

        init(name: HeaderName, value: String) {
            (self.name, self.value, isLatin1) = (name, value.trimmed, false)
        }

        package init(name: HeaderName, bytes: some Collection<UInt8>) {
            self.name = name
            value = String(utf8OrLatin1: bytes)
            isLatin1 = value.utf8.count != bytes.count
        }

        /// The value as it is on the wire.
        package var bytes: [UInt8] {
            isLatin1 ? value.unicodeScalars.map { UInt8(truncatingIfNeeded: $0.value) } : Array(value.utf8)
        }
    }

    private var fields: [Field] = []

    /// Makes an empty list.
    public init() {}

    /// Keeps the literal's order and its repeated names.
    public init(dictionaryLiteral elements: (HeaderName, String)...) {
        fields = elements.map { Field(name: $0.0, value: $0.1) }
    }

    /// The fields of a dictionary, sorted by name.
    public init(_ dictionary: [String: String]) {
        fields = dictionary.sorted(by: <).map { Field(name: HeaderName($0), value: $1) }
    }

    package init(_ fields: some Sequence<Field>) { self.fields = Array(fields) }

    /// The values of `name`, joined by commas. Setting replaces them all, and `nil` removes them.
    public subscript(name: HeaderName) -> String? {
        get {
            let found: [String] = values(for: name)
            return found.isEmpty ? nil : found.joined(separator: name == .cookie ? "; " : ", ")
        }
        set {
            let place: Int? = fields.firstIndex { $0.name == name }
            fields.removeAll { $0.name == name }
            if let newValue { fields.insert(Field(name: name, value: newValue), at: place ?? fields.count) }
        }
    }

    /// Each value of `name`, in order.
    public func values(for name: HeaderName) -> [String] {
        fields.compactMap { $0.name == name ? $0.value : nil }
    }

    /// Adds a field, keeping any others of that name.
    public mutating func append(_ name: HeaderName, _ value: String) {
        fields.append(Field(name: name, value: value))
    }

    /// The parsed `Content-Type`.
    public var contentType: MediaType? { values(for: .contentType).last.map { MediaType($0) } }

    /// The parsed `Content-Length`, which counts bytes before any decompression.
    public var contentLength: Int64? { list(.contentLength).first?.decimal }

    /// Throws if a name is not a token, or a value holds a line break or NUL, which could forge another header.
    public func validate() throws {
        for field in fields {
            guard field.name.description.isToken else {
                // Past a separator, the "name" may well be a credential.
                let start: String = String(field.name.description.prefix { !":= ".contains($0) })
                throw HTTPError.invalidRequest(
                    "The header name that starts with \(start.debugDescription) is not valid.")
            }
            guard !field.value.utf8.contains(where: { $0 == 0 || $0 == .lineFeed || $0 == .carriageReturn }) else {
                throw HTTPError.invalidRequest("The value of the \(field.name) header holds a line break or NUL.")
            }
        }
    }
}

extension Headers {
    package func contains(_ name: HeaderName) -> Bool { fields.contains { $0.name == name } }

    /// The lowercased items of a header that is a list of tokens.
    package func list(_ name: HeaderName) -> [String] {
        guard contains(name) else { return [] }
        return values(for: name).flatMap { $0.lowercased().pieces(between: ",") }.map(\.trimmed).filter { !$0.isEmpty }
    }

    package var isChunked: Bool { list(.transferEncoding).contains("chunked") }

    /// The fields as HTTP/1 writes them.
    package var wireLines: [UInt8] { fields.flatMap { "\($0.name): ".utf8 + $0.bytes + "\r\n".utf8 } }

    package mutating func remove(where isUnwanted: (HeaderName) -> Bool) { fields.removeAll { isUnwanted($0.name) } }

    /// Adds the fields of `defaults` whose names are not here yet.
    package mutating func fill(from defaults: Headers) {
        fields += defaults.fields.filter { !contains($0.name) }
    }

    package static func basicAuthorization(user: some Sequence<UInt8>, password: some Sequence<UInt8>) -> String {
        "Basic " + (Data(user) + [UInt8(ascii: ":")] + Data(password)).base64EncodedString()
    }
}

extension Headers: RandomAccessCollection {
    /// The position of the first field.
    public var startIndex: Int { fields.startIndex }
    /// The position after the last field.
    public var endIndex: Int { fields.endIndex }
    /// The field at a position.
    public subscript(position: Int) -> Field { fields[position] }
}

extension Headers.Field: CustomStringConvertible {
    /// The line for a log, with secrets left out.
    public var description: String {
        if name.isSecret { return "\(name): <redacted>" }
        guard [.location, "Content-Location", "Referer", "Link", "Refresh"].contains(name) else {
            return "\(name): \(value)"
        }
        // Each of these holds URLs, whose queries end at a bracket or with the value.
        let pieces: [String] = value.pieces(between: ">").map {
            $0.includes("?") || $0.includes("@") ? Target($0).description : $0
        }
        return "\(name): \(pieces.joined(separator: ">"))"
    }
}

extension Headers: CustomStringConvertible {
    /// One line a field, with secrets left out.
    public var description: String { fields.map(\.description).joined(separator: "\n") }
}
