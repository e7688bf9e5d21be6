import RunnelCore
import RunnelQuery

/// Reads the messages of an answer, to notice an error inside it, a bad reason for its end, or that it has had no end.
///
/// This is the one place that knows how the APIs of model servers, and JSON-RPC, fail and end.
package struct AnswerCheck: Sendable {
    package enum API: UInt8, CaseIterable, Sendable {
        case openAIChat, openAIResponses, anthropic, ollama, gemini, llamaCpp

        fileprivate var ending: String {
            switch self {
            case .openAIChat: "a finish_reason for each choice, or [DONE]"
            case .openAIResponses: "response.completed"
            case .anthropic: "message_stop"
            case .ollama: "\"done\": true"
            case .gemini: "a finishReason"
            case .llamaCpp: "\"stop\": true"
            }
        }
    }

    /// A set that needs no hashing and no allocation, since most messages touch it.
    private struct APIs {
        private var bits: UInt8 = 0

        func contains(_ api: API) -> Bool { bits & 1 << api.rawValue != 0 }
        mutating func insert(_ api: API) { bits |= 1 << api.rawValue }
        mutating func remove(_ api: API) { bits &= ~(1 << api.rawValue) }
    }

    /// These are good only if the request has asked for a limit.
    package static let limitReasons: Set<String> = [
        "length", "max_tokens", "max_output_tokens", "model_length", "limit",
    ]
    private static let goodReasons: Set<String> = [
        "stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "tool_use", "function_call",
        "pause_turn",
        "completed", "load", "unload",
    ]
    /// How many different reasons, choices or responses are remembered, so that memory stays flat.
    private static let memoryLimit: Int = 4096

    private(set) var content: AnswerContent = AnswerContent()

    private var shown: APIs = APIs()
    private var ended: APIs = APIs()
    /// Whether each choice has finished, by its index.
    private var choices: [Bool?] = []
    private var isDone: Bool = false
    /// Those that are not known to be good, as the server spelled them.
    private var reasons: [String] = []
    private var isIncomplete: Bool = false
    /// The most tokens that llama.cpp has counted for a choice. It gives the reason "length" for a full context too.
    private var tokenCount: Double?
    private var refusal: StreamError?
    private var answeredCalls: Set<CallID> = []

    /// Without `expected`, an API counts only once a message has shown it.
    init(expecting expected: API?) {
        if let expected { shown.insert(expected) }
    }

    /// Returns the server's words if `message` is an error.
    mutating func read(_ message: FeedMessage) -> String? {
        if message.type == "error" { return ErrorForms.message(in: message.data) }
        guard let json = message.json else {
            if EndMarker.done.matches(type: "", data: message.data) { isDone = true }
            return nil
        }
        let members = AnswerMembers(of: json)
        let hasFailedChoice = readChoices(in: members)
        readOtherAPIs(json, members: members)
        readLlamaCpp(json, members: members)
        if members.jsonrpc.kind != .null || json.kind == .array { readResponses(in: json) }
        content.read(json, members: members)
        return hasFailedChoice || Self.isError(members) ? ErrorForms.message(of: json) : nil
    }

    // MARK: The verdict

    /// Throws for a failure that the stream has shown.
    func checkReasons(to question: Question, allowing allowed: Set<String>) throws {
        if let refusal { throw refusal }
        let doubtful = reasons.filter { !allowed.contains($0.asciiLowercased) }
        if let reason = doubtful.first(where: { !Self.limitReasons.contains($0.asciiLowercased) }) {
            throw StreamError(.abnormalFinish, "The answer ended for the reason \"\(reason)\".")
        }
        if let reason = doubtful.first, let problem = problem(withLimitOf: question) {
            throw StreamError(
                .unfinishedAnswer, "The server cut the answer short for the reason \"\(reason)\", \(problem).")
        }
        if isIncomplete { throw StreamError(.unfinishedAnswer, "The server says that the answer is incomplete.") }
    }

    /// Throws if a message has shown one of the APIs, and its ending has not come.
    func checkEnding() throws {
        var ended = ended
        if isDone || (choices.contains(true) && !choices.contains(false)) { ended.insert(.openAIChat) }
        guard let api = API.allCases.first(where: { shown.contains($0) && !ended.contains($0) }) else { return }
        throw StreamError(.unfinishedAnswer, "The answer is unfinished: the stream ended without \(api.ending).")
    }

    func checkResponses(to question: Question) throws {
        guard !question.callIDs.isSubset(of: answeredCalls) else { return }
        throw StreamError(.unfinishedAnswer, "The stream ended without the JSON-RPC response to the request's id.")
    }

    /// Why an answer that has ended at a limit is no success; `nil` if it is one.
    private func problem(withLimitOf question: Question) -> String? {
        guard let limit = question.limit else { return "though the request set no limit" }
        guard content.name != nil else { return "before any text or tool call" }
        return tokenCount ?? limit < limit ? "before the request's limit" : nil
    }

    // MARK: Reading

    private static func isError(_ members: AnswerMembers) -> Bool {
        ErrorForms.isError(member: members.error) || "error" ~= members.type || "response.failed" ~= members.type
            || "error" ~= members.object
    }

    /// Returns whether a choice has ended with an error. Chunks may follow a choice's end, such as that of the usage.
    private mutating func readChoices(in members: AnswerMembers) -> Bool {
        if members.choices.kind == .array || "chat.completion.chunk" ~= members.object { shown.insert(.openAIChat) }
        var hasFailed = false
        for (place, choice) in members.choices.elements.enumerated() {
            var (index, reason) = (place, JSONView.null)
            for (name, value) in choice.members {
                switch name {
                case "index": index = value.text.equals("0") ? 0 : value.number.flatMap { Int(exactly: $0) } ?? place
                case "finish_reason": reason = value
                case "delta" where value["refusal"].hasText:
                    refuse("The model refused to answer.", saying: value["refusal"])
                default: break
                }
            }
            hasFailed = hasFailed || "error" ~= reason
            note(choice: min(max(index, 0), Self.memoryLimit), isFinished: note(reason: reason))
        }
        return hasFailed
    }

    private mutating func readOtherAPIs(_ json: JSONView, members: AnswerMembers) {
        for candidate in members.candidates.elements {
            if candidate["content"].kind != .null { shown.insert(.gemini) }
            if note(reason: candidate["finishReason"]) { ended.insert(.gemini) }
        }
        if case let reason = members.promptFeedback["blockReason"], reason.hasText {
            refuse("The server blocked the prompt.", saying: reason)
        }

        switch members.type {
        case "response.created": start(.openAIResponses)
        case "response.refusal.delta": refuse("The model refused to answer.", saying: members.delta)
        case "response.completed", "response.incomplete":
            let hasReason = note(reason: json["response"]["incomplete_details"]["reason"])
            if !hasReason, "response.incomplete" ~= members.type { isIncomplete = true }
            ended.insert(.openAIResponses)
        case "message_start": start(.anthropic)
        case "message_delta": note(reason: members.delta["stop_reason"])
        case "message_stop": ended.insert(.anthropic)
        default: break
        }

        if members.done.kind == .false, members.model.kind != .null { start(.ollama) }
        if members.done.kind == .true {
            note(reason: json["done_reason"])
            ended.insert(.ollama)
        }
    }

    private mutating func readLlamaCpp(_ json: JSONView, members: AnswerMembers) {
        if let count = members.timings["predicted_n"].number { tokenCount = max(count, tokenCount ?? 0) }
        guard members.tokensPredicted.kind == .number else { return }
        if json["stop"].kind == .false { start(.llamaCpp) }
        guard json["stop"].kind == .true else { return }
        ended.insert(.llamaCpp)
        // "word" is its name for a stop sequence.
        if !json["stop_type"].isString("word") { note(reason: json["stop_type"]) }
    }

    /// A server's own calls have IDs too, and a method.
    private mutating func readResponses(in json: JSONView) {
        for response in json.rpcMessages where response["jsonrpc"].kind != .null && response["method"].kind == .null {
            if let id = CallID(response["id"]), answeredCalls.count < Self.memoryLimit { answeredCalls.insert(id) }
            guard response["result"]["isError"].kind == .true else { continue }
            refuse("The tool reported a failure.", saying: response["result"]["content"][0]["text"])
        }
    }

    /// Returns whether `reason` is one.
    @discardableResult
    private mutating func note(reason: JSONView) -> Bool {
        guard reason.isFinishReason else { return false }
        let word = String(excerptOf: reason.rawText)
        if !Self.goodReasons.contains(word.asciiLowercased), !reasons.contains(word), reasons.count < Self.memoryLimit {
            reasons.append(word)
        }
        return true
    }

    private mutating func note(choice index: Int, isFinished: Bool) {
        if index >= choices.count { choices += repeatElement(nil, count: index + 1 - choices.count) }
        if choices[index] != true { choices[index] = isFinished }
    }

    /// A refusal comes in pieces, like any text.
    private mutating func refuse(_ reason: String, saying words: JSONView) {
        let said = (refusal?.serverMessage ?? "") + (words.string ?? "")
        guard refusal == nil || said.utf8.count <= ErrorForms.messageLimit else { return }
        let start = String(utf8: said.utf8.prefix(ErrorForms.messageLimit))
        refusal = StreamError(.refusal, reason, serverMessage: start.isEmpty ? nil : start)
    }

    private mutating func start(_ api: API) {
        shown.insert(api)
        ended.remove(api)
    }
}
