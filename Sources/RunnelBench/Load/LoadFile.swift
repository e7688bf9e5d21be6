import RunnelCore
import RunnelQuery

/// Reads the files that give a benchmark its requests, one to a line. Blank lines are skipped.
package enum LoadFile {
    package static func bodies(in data: Data, name: String) throws -> [Data] {
        try lines(in: data, name: name).map { Data($0.text.utf8) }
    }

    /// Each line is plain text, or a JSON object with `prompt` or `messages`. Returns JSON arrays of messages.
    package static func conversations(in data: Data, name: String) throws -> [[UInt8]] {
        try lines(in: data, name: name).map { number, text in
            let start = text.utf8.lazy.filter { !$0.isBlank }
            guard !start.starts(with: "[{\"".utf8) else { throw notOneToALine(name) }
            guard start.starts(with: "{\"".utf8) else {
                return ChatBodies.conversation(text).bytes
            }
            guard let conversation = text.withBytes({ JSONView(UnsafeRawBufferPointer($0)).flatMap(conversation) })
            else {
                throw FileError(
                    .unreadable, name, because: "line \(number) is not a JSON object with \"prompt\" or \"messages\"")
            }
            return conversation.bytes
        }
    }

    private static func conversation(in line: JSONView) -> JSONNode? {
        line["messages"].kind == .array
            ? JSONNode(line["messages"]) : line["prompt"].string.map(ChatBodies.conversation)
    }

    private static func lines(in data: Data, name: String) throws -> [(number: Int, text: String)] {
        let lines = try zip(1..., TextFile.lines(in: data, name: name)).filter { !$1.trimmed.isEmpty }
        guard !lines.isEmpty else { throw FileError(.unreadable, name, because: "it is empty") }
        guard !["[", "{"].contains(lines[0].1.trimmed) else { throw notOneToALine(name) }
        return lines
    }

    private static func notOneToALine(_ name: String) -> FileError {
        FileError(
            .unreadable, name,
            because: "it is one JSON value, and not one request to a line; jq -c '.[]' splits an array")
    }
}
