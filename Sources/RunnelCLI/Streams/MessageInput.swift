import RunnelKit

/// The lines of standard input as messages, from a pipe or from a prompt. One task uses it at a time.
final class MessageInput: @unchecked Sendable {
    /// Endless input is counted no further than this.
    private static let countLimit: Int = 64 << 20

    private let isBinary: Bool
    private let limit: Int
    private let prompt: Prompt?
    private var unread: Data = Data()
    private var line: Data = Data()
    private var lineNumber: Int = 0
    private var hasEnded: Bool = false

    init(isBinary: Bool, limit: Int, console: Console) {
        self.isBinary = isBinary
        self.limit = limit
        prompt = console.isTerminal && RawTerminal.isAvailable ? Prompt(console: console) : nil
    }

    var hasPrompt: Bool { prompt != nil }

    /// The next message to send; `nil` at the end of input.
    @Sendable func next() async throws -> WebSocketMessage? {
        if let prompt { return try await prompt.readLine().map { try message(Data($0.utf8)) } }
        return hasEnded ? nil : try await readLine().map(message)
    }

    /// Uses up the input that is at hand, and counts its messages.
    @Sendable func countRest() async -> SocketInput.Rest {
        guard prompt == nil, !hasEnded else { return (0, true) }
        var count = 0
        let source = FileChunks(.standardInput)
        var chunk: Data? = line + unread
        var lastByte = UInt8.lineFeed
        var size = 0
        while let bytes = chunk {
            count += bytes.withUnsafeBytes { $0.count { $0 == .lineFeed } }
            lastByte = bytes.last ?? lastByte
            size += bytes.count
            // Reading a terminal would stop a background job.
            guard size < Self.countLimit, !File.standardInput.isTerminal, source.isReady else { break }
            chunk = try? await source.next()
        }
        return (count + (lastByte == .lineFeed ? 0 : 1), chunk == nil)
    }

    func close() { prompt?.close() }

    private func readLine() async throws -> Data? {
        while true {
            let end = unread.firstIndex(of: .lineFeed)
            line += unread[..<(end ?? unread.endIndex)]
            unread = end.map { unread[($0 + 1)...] } ?? Data()
            guard line.count - 1 <= limit else {
                throw HTTPError.tooLarge("A line of input", limit: limit, cause: .maxMessageSize)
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
        let text = String(utf8: bytes)
        guard text.utf8.elementsEqual(bytes) else {
            throw Failure(
                exitCode: .cannotRead,
                sentence: "Line \(lineNumber) of standard input is not UTF-8; --binary sends any bytes.")
        }
        return .text(lineNumber == 1 ? String(utf8: bytes.droppingByteOrderMark) : text)
    }
}
