import RunnelKit

extension StreamPosition {
    /// Follows a feed in which each word is an event and its own ID, and writes each that is new as a line.
    func log(_ words: String) async throws {
        let events = words.pieces(between: " ").map { ServerSentEvent(data: $0, id: $0) }
        for try await event in Feed(events).resuming(savingTo: self) {
            try markHandled(appending: Data(event.data + "\n"))
        }
    }
}
