import RunnelCore

/// Cuts one JSON array of objects, which comes in any pieces, into its elements. It does not check what is inside them.
struct ArraySplitter {
    private enum Place {
        case beforeArray, beforeElement, inElement, afterElement, afterArray
    }

    private let limit: Int
    private var place: Place = .beforeArray
    private var element: [UInt8] = []
    private var depth: Int = 0
    private var isInString: Bool = false
    private var isEscaped: Bool = false

    /// `limit` is the most bytes of an element.
    init(limit: Int) { self.limit = limit }

    /// On a throw, `elements` has all that came before the fault.
    mutating func split(_ text: Data, into elements: inout [String]) throws {
        try text.withUnsafeBytes { (bytes: UnsafeRawBufferPointer) in
            var offset = 0
            while offset < bytes.count {
                guard place == .inElement else {
                    try step(over: bytes[offset])
                    if place != .inElement { offset += 1 }
                    continue
                }
                let end = endOfElement(in: bytes, from: offset)
                element += bytes.part(offset, end)
                offset = end
                guard element.count <= limit else { throw LoadFile.BadLine("is longer than \(limit.asSize)") }
                guard depth == 0 else { continue }
                elements.append(String(utf8: element))
                element.removeAll(keepingCapacity: true)
                place = .afterElement
            }
        }
    }

    func finish() throws {
        guard place == .afterArray else { throw LoadFile.BadLine("is cut off, or the array is not closed") }
    }

    private mutating func step(over byte: UInt8) throws {
        guard !byte.isWhitespace else { return }
        switch (place, Unicode.Scalar(byte)) {
        case (.beforeArray, "["), (.afterElement, ","): place = .beforeElement
        case (.beforeElement, "{"): place = .inElement
        case (.afterElement, "]"): place = .afterArray
        case (.beforeElement, _): throw LoadFile.BadLine("is not a JSON object")
        case (.afterArray, _): throw LoadFile.BadLine("comes after the end of the array")
        default: throw LoadFile.BadLine("has no comma before it")
        }
    }

    /// The offset after the element's last byte, or else the end of `bytes`.
    private mutating func endOfElement(in bytes: UnsafeRawBufferPointer, from start: Int) -> Int {
        var offset = start
        while offset < bytes.count {
            let byte = bytes[offset]
            offset += 1
            if isEscaped {
                isEscaped = false
            } else if byte == UInt8(ascii: "\"") {
                isInString.toggle()
            } else if isInString {
                isEscaped = byte == UInt8(ascii: "\\")
            } else if byte == UInt8(ascii: "{") {
                depth += 1
            } else if byte == UInt8(ascii: "}") {
                depth -= 1
                if depth == 0 { break }
            }
        }
        return offset
    }
}
