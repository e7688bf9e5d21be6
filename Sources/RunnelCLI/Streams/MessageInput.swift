import RunnelKit

/// The lines of standard input as messages, from a pipe or from a prompt. It outlives any one connection.
/// One task uses it at a time.
final class MessageInput: @unchecked Sendable {
    private(set) var hasGivenMessages: Bool = false

    private let isBinary: Bool
    private let limit: Int
    private let prompt: Prompt?
    private var unread: Data = Data()
    private var line: Data = Data()
    private var lineNumber: Int = 0
    private var hasEnded: Bool = false
    /// Kept until it has been sent, so that a connection's end does not lose it.
    private var pending: WebSocketMessage?

    init(isBinary: Bool, limit: Int, console: Console) {
        (self.isBinary, self.limit) = (isBinary, limit)
        prompt = console.isTerminal && RawTerminal.isAvailable ? Prompt(console: console) : nil
    }

    var hasPrompt: Bool { prompt != nil }
    var hasUnsentMessage: Bool { pending != nil }

    /// The next message to send; `nil` at the end of input.
    func peek() async throws -> WebSocketMessage? {
        if pending == nil, !hasEnded {
            if let prompt {
                pending = try await prompt.readLine().map { try message(Data($0.utf8)) }
            } else {
                pending = try await readLine().map(message)
            }
            hasEnded = hasEnded || pending == nil
        }
        return pending
    }

    func markSent() { (pending, hasGivenMessages) = (nil, true) }

    func close() { prompt?.close() }

    private func readLine() async throws -> Data? {
        while true {
            let end: Data.Index? = unread.firstIndex(of: .lineFeed)
            line += unread[..<(end ?? unread.endIndex)]
            unread = end.map { unread[($0 + 1)...] } ?? Data()
            guard line.count - 1 <= limit else {
                throw HTTPError.tooLarge("A line of input", limit: limit, setting: .maxMessageSize)
            }
            if end == nil, let chunk = try await FileChunks(.standardInput).next() {
                unread = chunk
                continue
            }
            defer { line = Data() }
            hasEnded = end == nil
            if end != nil, line.last == .carriageReturn { line.removeLast() }
            return hasEnded && line.isEmpty ? nil : line
        }
    }

    private func message(_ bytes: Data) throws -> WebSocketMessage {
        lineNumber += 1
        if isBinary { return .binary(bytes) }
        let text: String = String(utf8: bytes)
        guard text.utf8.elementsEqual(bytes) else {
            throw Failure(
                exitCode: .cannotRead,
                sentence: "Line \(lineNumber) of standard input is not UTF-8; --binary sends any bytes.")
        }
        return .text(
            lineNumber == 1 && text.unicodeScalars.first == "\u{FEFF}" ? String(text.unicodeScalars.dropFirst()) : text)
    }
}
