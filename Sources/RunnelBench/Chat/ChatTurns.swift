import RunnelCore

/// Makes the requests of a run's conversations, away from the I/O threads, where a long prompt would hold up replies.
final class ChatTurns: Sendable {
    /// One request, ready to be sent.
    final class Turn: Sendable {
        let conversation: Conversation
        let body: Data

        init(_ conversation: Conversation) {
            self.conversation = conversation
            body = conversation.body
        }
    }

    /// A turn that has succeeded, with the text of its answer.
    typealias Answered = (turn: Turn, answer: String)

    let workload: ChatWorkload
    private let nextConversation: Locked<Int>

    init(_ workload: ChatWorkload, firstNumber: Int) {
        self.workload = workload
        nextConversation = Locked(firstNumber)
    }

    /// Where a later run goes on; `nil` if each operation is a conversation, and so has its number.
    var nextNumber: Int? { workload.turns > 1 ? nextConversation.current : nil }

    /// The turn after `last`, or else the first of a new conversation.
    func turn(forOperation operation: Int, after last: Answered?) async throws -> Turn {
        let number = last == nil && workload.turns > 1 ? takeNumber() : operation
        return try await Task.detached { [workload] in
            Turn(try last.flatMap { $0.conversation.next(after: $1) } ?? workload.conversation(number))
        }.value
    }

    private func takeNumber() -> Int {
        nextConversation.withLock { number in
            defer { number += 1 }
            return number
        }
    }
}
