/// The names and values of a query or a form, in order. A name may repeat, and a `nil` value is left out.
public struct QueryItems: Sendable, ExpressibleByDictionaryLiteral {
    /// Only a `URLQueryItem` can give a name without a value.
    private var items: [(name: String, value: String?)] = []

    /// Keeps the literal's order and its repeated names.
    public init(dictionaryLiteral elements: (String, String?)...) {
        for (name, value) in elements { append(name, value) }
    }

    /// The items of a dictionary, sorted by name.
    public init(_ dictionary: [String: String]) {
        for (name, value) in dictionary.sorted(by: <) { append(name, value) }
    }

    init(_ urlItems: [URLQueryItem]) { items = urlItems.map { ($0.name, $0.value) } }

    var isEmpty: Bool { items.isEmpty }

    /// Adds an item, unless `value` is `nil`.
    public mutating func append(_ name: String, _ value: String?) {
        if let value { items.append((name, value)) }
    }

    /// The text for a URL or a form. All but letters, digits and `-._~` is escaped, so a `+` stays a `+`.
    package var encoded: String {
        func escape(_ text: String) -> String { PercentEncoding.encode(text.utf8, keeping: \.isUnreserved) }
        return items.map { escape($0.name) + ($0.value.map { "=" + escape($0) } ?? "") }.joined(separator: "&")
    }
}
