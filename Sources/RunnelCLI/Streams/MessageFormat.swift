import RunnelKit
import RunnelQuery

/// How a message, or what was selected from it, is printed.
struct MessageFormat: Sendable {
    private let isJSON: Bool
    private let joins: Bool

    init(_ arguments: Arguments) {
        isJSON = (arguments.text(.format) ?? arguments.text(.messageFormat)) == "json"
        joins = arguments.has(.join)
    }

    /// A binary message goes out as it is, with no newline.
    @inline(__always)
    func append(_ message: FeedMessage, to output: inout [UInt8]) {
        guard message.kind == .binary else { return append(message.data, of: message, to: &output) }
        guard isJSON else { return output.append(contentsOf: message.data) }
        output += "{\"type\":\"binary\",\"base64\":\"\(Data(message.data).base64EncodedString())\"}".utf8
        if !joins { output.append(.lineFeed) }
    }

    /// A line goes out as it came. Elsewhere, bytes that are not UTF-8 become U+FFFD, as the standard for events says.
    @inline(__always)
    func append(_ text: UnsafeRawBufferPointer, of message: FeedMessage, to output: inout [UInt8]) {
        if message.kind == .line || UTF8Validator.isValid(text) { return append(valid: text, of: message, to: &output) }
        String(utf8: text).withBytes { append(valid: UnsafeRawBufferPointer($0), of: message, to: &output) }
    }

    private func append(valid text: UnsafeRawBufferPointer, of message: FeedMessage, to output: inout [UInt8]) {
        func append(syntax: StaticString) { syntax.withUTF8Buffer { output.append(contentsOf: $0) } }
        if !isJSON {
            output.append(contentsOf: text.assumingMemoryBound(to: UInt8.self))
        } else if message.kind == .event {
            append(syntax: "{\"event\":")
            JSONText.appendQuoted(message.type, to: &output)
            append(syntax: ",\"data\":")
            JSONText.appendQuoted(text, to: &output)
            append(syntax: ",\"id\":")
            JSONText.appendQuoted(message.id, to: &output)
            append(syntax: "}")
        } else {
            append(syntax: "{\"type\":\"text\",\"data\":")
            JSONText.appendQuoted(text, to: &output)
            append(syntax: "}")
        }
        if !joins { output.append(.lineFeed) }
    }
}
