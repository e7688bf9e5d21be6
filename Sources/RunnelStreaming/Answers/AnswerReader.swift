import RunnelQuery

/// Finds the pieces in one message. Empty text is none.
///
/// This is the one place that knows where each API has its text, its tool calls and its counts.
package struct AnswerReader {
    /// `isFirstChoice` is `false` for a piece of a choice or a candidate with another index than 0.
    package typealias Visit = (AnswerPiece, _ isFirstChoice: Bool) -> Void

    private let json: JSONView
    private let members: AnswerMembers

    package init(_ json: JSONView) { self.init(json, members: AnswerMembers(of: json)) }

    init(_ json: JSONView, members: AnswerMembers) {
        self.json = json
        self.members = members
    }

    package func forEachPiece(_ visit: Visit) {
        func emit(_ piece: AnswerPiece, _ isFirstChoice: Bool) {
            switch piece {
            case .text(let text), .reasoning(let text): if text.hasText { visit(piece, isFirstChoice) }
            case .finish(let reason): if reason.isFinishReason { visit(piece, isFirstChoice) }
            default: visit(piece, isFirstChoice)
            }
        }
        if members.choices.kind == .array {
            readOpenAI(emit)
        } else if members.candidates.kind == .array || members.usageMetadata.kind == .object {
            readGemini(emit)
        } else if members.type.kind == .string {
            readAnthropic { emit($0, true) }
            readResponses { emit($0, true) }
        } else if members.tokensPredicted.kind == .number {
            readLlamaCpp { emit($0, true) }
        } else if members.done.kind == .true || members.done.kind == .false {
            readOllama { emit($0, true) }
        }
    }

    private func readOpenAI(_ emit: Visit) {
        emit(.api(model: members.model), true)
        for (place, choice) in members.choices.elements.enumerated() {
            var (index, message, text, reason) = (JSONView.null, JSONView.null, JSONView.null, JSONView.null)
            for (name, value) in choice.members {
                switch name {
                case "index": index = value
                case "delta": message = value
                case "message" where message.kind == .null: message = value
                case "text": text = value
                case "finish_reason": reason = value
                default: break
                }
            }
            let isFirst = index.kind == .number ? index.text.equals("0") : place == 0
            // Some gateways repeat a chat's content as `text`.
            if message.kind == .null { emit(.text(text), isFirst) }
            Self.read(chat: message) { emit($0, isFirst) }
            emit(.finish(reason: reason), isFirst)
        }
        guard case let usage = members.usage, usage.kind == .object else { return }
        // The later places are DeepSeek's, llama.cpp's and SGLang's.
        let cached =
            usage["prompt_tokens_details"]["cached_tokens"].count ?? usage["prompt_cache_hit_tokens"].count
            ?? members.timings["cache_n"].count
        let reasoning = usage["completion_tokens_details"]["reasoning_tokens"].count ?? usage["reasoning_tokens"].count
        let counts = TokenCounts(
            input: usage["prompt_tokens"].count, cached: cached, output: usage["completion_tokens"].count,
            reasoning: reasoning)
        emit(.usage(counts), true)
    }

    /// A message or a delta of OpenAI's or of Ollama's.
    private static func read(chat message: JSONView, _ emit: (AnswerPiece) -> Void) {
        var hasReasoning = false
        for (name, value) in message.members {
            switch name {
            case "content":
                emit(.text(value))
                // Mistral's is a list of parts, whose `thinking` is such a list again.
                for part in value.elements {
                    emit(.text(part["text"]))
                    emit(.reasoning(part["thinking"]))
                    for thought in part["thinking"].elements { emit(.reasoning(thought["text"])) }
                }
            case "reasoning_content", "reasoning", "thinking":
                // Some servers send it under two of these names.
                if !hasReasoning { emit(.reasoning(value)) }
                if value.hasText { hasReasoning = true }
            case "tool_calls":
                for call in value.elements {
                    let function = call["function"]
                    emit(
                        .call(
                            .init(
                                key: call["index"], id: call["id"], name: function["name"],
                                arguments: function["arguments"])))
                }
            case "function_call" where value.kind == .object:
                emit(.call(.init(key: .zero, name: value["name"], arguments: value["arguments"])))
            default:
                break
            }
        }
    }

    private func readGemini(_ emit: Visit) {
        emit(.api(model: json["modelVersion"]), true)
        for (place, candidate) in members.candidates.elements.enumerated() {
            let isFirst = candidate["index"].number ?? Double(place) == 0
            for part in candidate["content"]["parts"].elements {
                emit(part["thought"].isTruthy ? .reasoning(part["text"]) : .text(part["text"]), isFirst)
                guard case let call = part["functionCall"], call.kind == .object else { continue }
                emit(.call(.init(id: call["id"], name: call["name"], arguments: call["args"])), isFirst)
            }
            emit(.finish(reason: candidate["finishReason"]), isFirst)
        }
        let usage = members.usageMetadata
        // It counts thoughts apart from the output.
        let thoughts = usage["thoughtsTokenCount"].count
        let counts = TokenCounts(
            input: usage["promptTokenCount"].count, cached: usage["cachedContentTokenCount"].count,
            output: usage["candidatesTokenCount"].count.map { $0 + (thoughts ?? 0) } ?? thoughts, reasoning: thoughts)
        emit(.usage(counts), true)
    }

    private func readAnthropic(_ emit: (AnswerPiece) -> Void) {
        func counts(_ usage: JSONView, hasOutput: Bool) -> AnswerPiece {
            let cached = usage["cache_read_input_tokens"].count
            // Its `input_tokens` leaves out what the prompt cache has served or stored.
            let others = (cached ?? 0) + (usage["cache_creation_input_tokens"].count ?? 0)
            return .usage(
                TokenCounts(
                    input: usage["input_tokens"].count.map { $0 + others }, cached: cached,
                    output: hasOutput ? usage["output_tokens"].count : nil))
        }
        switch members.type {
        case "content_block_delta":
            emit(.text(members.delta["text"]))
            emit(.reasoning(members.delta["thinking"]))
            if case let piece = members.delta["partial_json"], piece.hasText {
                emit(.call(.init(key: json["index"], arguments: piece)))
            }
        case "message_start":
            emit(.api(model: json["message"]["model"]))
            emit(counts(json["message"]["usage"], hasOutput: false))
        case "content_block_start":
            let block = json["content_block"]
            emit(.text(block["text"]))
            emit(.reasoning(block["thinking"]))
            if block["type"].isString("tool_use") {
                let input = block["input"].members.contains { _ in true } ? block["input"] : .null
                emit(.call(.init(key: json["index"], id: block["id"], name: block["name"], arguments: input)))
            } else if block["type"].string?.hasSuffix("_tool_use") == true {
                emit(.serverCall(key: json["index"]))
            }
        case "message_delta":
            emit(.finish(reason: members.delta["stop_reason"]))
            emit(counts(members.usage, hasOutput: true))
        default:
            break
        }
    }

    private func readResponses(_ emit: (AnswerPiece) -> Void) {
        switch members.type {
        case "response.output_text.delta":
            emit(.text(members.delta))
        case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
            emit(.reasoning(members.delta))
        case "response.function_call_arguments.delta":
            emit(.call(.init(key: json["output_index"], arguments: members.delta)))
        case "response.output_item.added", "response.output_item.done":
            let item = json["item"]
            guard item["type"].string?.hasSuffix("_call") == true else { return }
            guard item["call_id"].hasText else { return emit(.serverCall(key: json["output_index"])) }
            // Calls of other types have their arguments elsewhere, and no name but their type.
            let isFunction = item["type"].isString("function_call")
            let name = item["name"].hasText ? item["name"] : item["type"]
            emit(
                .call(
                    .init(
                        key: json["output_index"], id: item["call_id"], name: name,
                        arguments: isFunction ? item["arguments"] : item, isWhole: true)))
        case "response.created", "response.completed", "response.incomplete":
            let response = json["response"]
            emit(.api(model: response["model"]))
            guard !members.type.isString("response.created") else { return }
            let reason = response["incomplete_details"]["reason"]
            emit(.finish(reason: reason.hasText ? reason : response["status"]))
            let usage = response["usage"]
            let counts = TokenCounts(
                input: usage["input_tokens"].count, cached: usage["input_tokens_details"]["cached_tokens"].count,
                output: usage["output_tokens"].count,
                reasoning: usage["output_tokens_details"]["reasoning_tokens"].count)
            emit(.usage(counts))
        default:
            break
        }
    }

    private func readOllama(_ emit: (AnswerPiece) -> Void) {
        if members.model.kind != .null { emit(.api(model: members.model)) }
        emit(.reasoning(json["thinking"]))
        emit(.text(json["response"]))
        Self.read(chat: json["message"], emit)
        guard members.done.kind == .true else { return }
        emit(.finish(reason: json["done_reason"]))
        // It leaves out a count of zero.
        guard let output = json["eval_count"].count else { return }
        emit(.usage(TokenCounts(input: json["prompt_eval_count"].count ?? 0, output: output)))
    }

    private func readLlamaCpp(_ emit: (AnswerPiece) -> Void) {
        emit(.api(model: members.model))
        emit(.text(json["content"]))
        guard json["stop"].kind == .true else { return }
        emit(.finish(reason: json["stop_type"]))
        let counts = TokenCounts(
            input: json["tokens_evaluated"].count, cached: members.timings["cache_n"].count,
            output: members.tokensPredicted.count)
        emit(.usage(counts))
    }
}

extension JSONView {
    /// A count of tokens, if it is one that can be added up safely.
    fileprivate var count: Int? { number.flatMap { UInt32(exactly: $0) }.map(Int.init) }
}
