/// Messages that the app has not taken yet.
struct Inbox {
    /// What a message costs besides its bytes, so that a flood of empty ones fills the inbox too.
    private static let overhead: Int = 64

    private(set) var size: Int = 0
    /// Whole batches, so that adding one is quick however many messages it has.
    private var arriving: ArraySlice<[WebSocketMessage]> = []
    /// In reverse, so that taking one is cheap and frees it.
    private var leaving: [WebSocketMessage] = []

    var isEmpty: Bool { size == 0 }

    static func size(of message: WebSocketMessage) -> Int { message.size + overhead }

    mutating func add(_ messages: [WebSocketMessage], size: Int) {
        if !messages.isEmpty { arriving.append(messages) }
        self.size += size
    }

    mutating func take() -> WebSocketMessage? {
        if leaving.isEmpty {
            guard !arriving.isEmpty else { return nil }
            // Swapped out, since a slice keeps what it has dropped.
            swap(&leaving, &arriving[arriving.startIndex])
            arriving.removeFirst()
            leaving.reverse()
        }
        let message: WebSocketMessage = leaving.removeLast()
        size -= Self.size(of: message)
        return message
    }
}
