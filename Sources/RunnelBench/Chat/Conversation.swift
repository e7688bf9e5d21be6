import RunnelCore
import RunnelQuery

/// A conversation of a ``ChatWorkload``, at the turn that is to be sent next.
public struct Conversation: Sendable {
    /// The limit on this turn's answer, which a prompt's line or the request's body may change unless lengths are fixed.
    public let tokenLimit: Int

    private let workload: ChatWorkload
    private let number: Int
    private let script: Script
    private let messages: [ChatMessage]
    /// How many turns have gone before.
    private let turn: Int

    init(_ script: Script, number: Int, tokenLimit: Int, in workload: ChatWorkload) {
        self.init(script, number: number, messages: script.opening, turn: 0, tokenLimit: tokenLimit, in: workload)
    }

    private init(
        _ script: Script, number: Int, messages: [ChatMessage], turn: Int, tokenLimit: Int, in workload: ChatWorkload
    ) {
        self.script = script
        self.number = number
        self.messages = messages
        self.turn = turn
        self.tokenLimit = tokenLimit
        self.workload = workload
    }

    /// What to send for this turn.
    public var request: Request {
        var request = workload.request
        request.body = .bytes(body, type: nil)
        return request
    }

    /// The conversation at its next turn, given the text of the server's answer; `nil` if this turn is the last.
    public func next(after answer: String) -> Conversation? {
        guard hasNextTurn else { return nil }
        let prompt = script.followUps?[turn] ?? workload.prompt(ofConversation: number, turn: turn + 1)
        return Conversation(
            script, number: number, messages: messages + [.text(role: "assistant", answer), .user(prompt)],
            turn: turn + 1, tokenLimit: workload.tokenLimit(ofConversation: number, turn: turn + 1), in: workload)
    }

    var isFirstTurn: Bool { turn == 0 }

    /// The tokens that this request was made to have, if that is known.
    var expectedTokens: Int? { isFirstTurn ? script.expectedTokens : nil }

    var hasNextTurn: Bool { turn + 1 < workload.turns && turn < script.followUps?.count ?? .max }

    var body: Data { workload.body(with: messages, limit: tokenLimit, members: script.members) }
}
