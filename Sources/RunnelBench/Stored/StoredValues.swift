/// A value in a report's file that cannot be right.
struct InvalidValue: Error {
    /// The keys that lead to it.
    let path: [String]
}

/// A whole number from 0 up, small enough that the counts of many reports can be added.
struct Count: Codable {
    /// Far more than any run counts.
    static let limit: Int = 1 << 50

    let value: Int

    init(_ value: some BinaryInteger) { self.value = Int(clamping: value) }

    init(from decoder: any Decoder) throws {
        value = try Int(from: decoder)
        guard (0...Self.limit).contains(value) else { throw InvalidValue(path: decoder.codingPath.map(\.stringValue)) }
    }

    func encode(to encoder: any Encoder) throws { try value.encode(to: encoder) }
}

/// A number from 0 up, small enough that no sum or product of such numbers is infinite.
struct Measure: Codable {
    let value: Double

    init(_ value: Double) { self.value = value }

    init(from decoder: any Decoder) throws {
        value = try Double(from: decoder)
        guard (0...1e30).contains(value) else { throw InvalidValue(path: decoder.codingPath.map(\.stringValue)) }
    }

    func encode(to encoder: any Encoder) throws { try value.encode(to: encoder) }
}

/// A value that is written as null when there is none, where a plain optional would be left out.
@propertyWrapper
struct Nullable<Value: Codable>: Codable {
    var wrappedValue: Value?

    init(wrappedValue: Value?) { self.wrappedValue = wrappedValue }

    init(from decoder: any Decoder) throws { wrappedValue = try Value?(from: decoder) }

    func encode(to encoder: any Encoder) throws { try wrappedValue.encode(to: encoder) }
}

extension KeyedDecodingContainer {
    /// An earlier version may lack the key.
    func decode<Value>(_ type: Nullable<Value>.Type, forKey key: Key) throws -> Nullable<Value> {
        try decodeIfPresent(type, forKey: key) ?? Nullable(wrappedValue: nil)
    }
}
