extension JSONDecoder {
    /// As `decode`, for bytes that anyone may have written.
    package func decodeUntrusted<Value: Decodable>(_ type: Value.Type, from data: Data) throws -> Value {
        // Swift 6.0's Foundation traps on a key that is no valid string. Apple's systems bring their own.
        #if compiler(<6.3) || !os(Linux)
        for key in data.withUnsafeBytes(Self.doubtfulKeys) { _ = try decode(String.self, from: key) }
        #endif
        return try decode(type, from: data)
    }

    /// The strings before a colon, with their quotes, that have an escape or more than printable ASCII.
    private static func doubtfulKeys(in json: UnsafeRawBufferPointer) -> [Data] {
        let (quote, backslash) = (UInt8(ascii: "\""), UInt8(ascii: "\\"))
        var keys: [Data] = []
        var start = json.find(quote, from: 0)
        while start < json.count {
            var end = start + 1
            while end < json.count, json[end] != quote { end += json[end] == backslash ? 2 : 1 }
            guard end < json.count else { break }
            let isKey = json[(end + 1)...].first { !$0.isWhitespace } == UInt8(ascii: ":")
            if isKey, json[start..<end].contains(where: { $0 == backslash || !(0x20..<0x7F).contains($0) }) {
                keys.append(Data(json[start...end]))
            }
            start = json.find(quote, from: end + 1)
        }
        return keys
    }
}
