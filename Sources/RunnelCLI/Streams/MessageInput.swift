import RunnelKit

/// The lines of standard input as messages, from a pipe or from a prompt. It outlives any one connection.
/// One task uses it at a time.
final class MessageInput: @unchecked Sendable {
    /// Endless input is counted no further than this.
    private static let countLimit: Int = 64 << 20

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
        self.isBinary = isBinary
        self.limit = limit
        prompt = console.isTerminal && RawTerminal.isAvailable ? Prompt(console: console) : nil
    }

    var hasPrompt: Bool { prompt != nil }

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

    func markSent() {
        pending = nil
        hasGivenMessages = true
    }

    /// Uses up the input that is at hand, and counts its messages. `isAll` says that no more could follow.
    func countWaitingLines() async -> (count: Int, isAll: Bool) {
        var count = pending == nil ? 0 : 1
        guard prompt == nil, !hasEnded else { return (count, true) }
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
