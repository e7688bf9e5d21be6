import Dispatch
import RunnelKit
import RunnelTesting

/// A feed server without a history: the body of each POST becomes an event for every GET that is open.
final class Broker: Sendable {
    /// The events that one subscriber has yet to be sent. Its connection's thread waits for them.
    private final class Inbox: Sequence, IteratorProtocol, Sendable {
        let events = Locked(Data())
        let signal = DispatchSemaphore(value: 0)

        func next() -> Data? {
            // Only a write shows that the subscriber has gone.
            _ = signal.wait(timeout: .now() + .milliseconds(500))
            let waiting = events.replace(with: Data())
            return waiting.isEmpty ? Data(":\n\n".utf8) : waiting
        }
    }

    private struct Subscription {
        weak var inbox: Inbox?
    }

    private let subscriptions = Locked([Subscription]())

    func reply(to request: RecordedRequest) -> Reply {
        guard request.method == .post else {
            let inbox = Inbox()
            subscriptions.withLock { $0 = $0.filter { $0.inbox != nil } + [Subscription(inbox: inbox)] }
            return .chunks(inbox, headers: [.contentType: MediaType.eventStream.description])
        }
        let lines = request.text.split(whereSeparator: \.isNewline).map { "data: \($0)\n" }
        let event = Data((lines.joined() + "\n").utf8)
        for inbox in subscriptions.current.compactMap(\.inbox) {
            inbox.events.withLock { $0 += event }
            inbox.signal.signal()
        }
        return .text()
    }
}
