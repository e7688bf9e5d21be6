/// Header fields in order; a name may repeat.
///
/// Literals cannot throw, so a bad name or value is refused when the request is sent.
public struct Headers: Hashable, Sendable, ExpressibleByDictionaryLiteral {
    /// One header line.
    public struct Field: Hashable, Sendable {
        /// The field's name.
        public let name: HeaderName
        /// The field's value. A received one is read as UTF-8, or else as Latin-1.
        public let value: String
        // These two are set as the field is read from its list.
        fileprivate(set) var isMarkedSecret: Bool = false
        fileprivate(set) var isOfReply: Bool = false
        /// Whether Runnel has written it, for a protocol that needs it at any origin.
        fileprivate(set) var isOwn: Bool = false
        private let isLatin1: Bool

        init(name: HeaderName, value: String) {
            self.name = name
            self.value = value.trimmed
            isLatin1 = false
        }

        package init(name: HeaderName, bytes: ArraySlice<UInt8>) {
            self.name = name
            value = String(utf8OrLatin1: bytes)
            isLatin1 = value.utf8.count != bytes.count
        }

        /// Compares what is on the wire.
        public static func == (left: Field, right: Field) -> Bool {
            left.name == right.name && left.value == right.value && left.isLatin1 == right.isLatin1
        }

        /// Hashes what is on the wire.
        public func hash(into hasher: inout Hasher) {
            hasher.combine(name)
            hasher.combine(value)
        }

        /// The value as it is on the wire.
        package var bytes: [UInt8] {
            isLatin1 ? value.unicodeScalars.map { UInt8(truncatingIfNeeded: $0.value) } : Array(value.utf8)
        }
    }

    private var fields: [Field] = []
    private var secretNames: Set<HeaderName> = []
    /// A reply's description hides less than a request's.
    var isOfReply: Bool = false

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

    package init(_ fields: [Field]) { self.fields = fields }

    /// The values of `name`, joined by commas. Setting replaces them all, and `nil` removes them.
    public subscript(name: HeaderName) -> String? {
        get {
            let found = values(for: name)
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

    /// Binds the header `name` to its origin and hides it in logs, whether it is set already or later.
    ///
    /// Only a header that describes the request needs the mark, such as `User-Agent`, since all others are bound anyway.
    /// A mark in a client's headers holds for all of its requests, and for their replies.
    public mutating func markSecret(_ name: HeaderName) { secretNames.insert(name) }

    /// Compares the fields and their order.
    public static func == (left: Headers, right: Headers) -> Bool { left.fields == right.fields }

    /// Hashes the fields and their order.
    public func hash(into hasher: inout Hasher) { hasher.combine(fields) }

    /// The parsed `Content-Type`.
    public var contentType: MediaType? { values(for: .contentType).last.map { MediaType($0) } }

    /// The parsed `Content-Length`, which counts bytes before any decompression.
    public var contentLength: Int64? { list(.contentLength).first?.decimal }

    /// Throws if a name is not a token, or a value holds a line break or NUL, which could forge another header.
    package func validate() throws {
        for field in fields {
            guard field.name.description.isToken else {
                // Past a separator, the "name" may well be a credential.
                let start = String(field.name.description.prefix { !":= ".contains($0) })
                throw HTTPError.invalidRequest(
                    "The header name that starts with \(start.debugDescription) is not valid.")
            }
            guard !field.value.withBytes({ $0.contains { $0 == 0 || $0 == .lineFeed || $0 == .carriageReturn } }) else {
                throw HTTPError.invalidRequest(
                    "The value of the \(field.name) header contains a line break or a NUL byte.")
            }
        }
    }
}

extension Headers {
    package func contains(_ name: HeaderName) -> Bool { fields.contains { $0.name == name } }

    /// The lowercased items of a header that is a list of tokens.
    package func list(_ name: HeaderName) -> [String] {
        var items: [String] = []
        for field in fields where field.name == name {
            for piece in field.value.asciiLowercased.pieces(between: ",") {
                if case let item = piece.trimmed, !item.isEmpty { items.append(item) }
            }
        }
        return items
    }

    package var isChunked: Bool { list(.transferEncoding).contains("chunked") }

    /// The fields as HTTP/1 writes them.
    package var wireLines: [UInt8] { fields.flatMap { "\($0.name): ".utf8 + $0.bytes + "\r\n".utf8 } }

    package mutating func remove(where isUnwanted: (HeaderName) -> Bool) { fields.removeAll { isUnwanted($0.name) } }

    /// Sets a header of a protocol that Runnel speaks, which unlike the caller's is bound to no origin.
    package mutating func setOwn(_ name: HeaderName, _ value: String) {
        self[name] = value
        if let index = fields.firstIndex(where: { $0.name == name }) { fields[index].isOwn = true }
    }

    /// Returns the fields that it has removed.
    mutating func removeFields(where isUnwanted: (Field) -> Bool) -> Headers {
        defer { fields = filter { !isUnwanted($0) } }
        return Headers(filter(isUnwanted))
    }

    /// Marks as secret what `other` does.
    mutating func adoptMarks(of other: Headers) {
        if !other.secretNames.isEmpty { secretNames.formUnion(other.secretNames) }
    }

    /// Adds the fields of `defaults` whose names are not here yet, and its marks.
    package mutating func fill(from defaults: Headers) {
        adoptMarks(of: defaults)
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
    public subscript(position: Int) -> Field {
        var field = fields[position]
        if !secretNames.isEmpty, secretNames.contains(field.name) { field.isMarkedSecret = true }
        field.isOfReply = isOfReply
        return field
    }
}
