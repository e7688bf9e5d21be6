import RunnelCore
import RunnelQuery

extension Feed {
    /// Reads a language model's answer to its end, in the format of OpenAI, Anthropic, Gemini, Ollama or llama.cpp.
    ///
    /// ```swift
    /// let answer = try await client.events(for: request).answer { print($0, terminator: "") }
    /// for call in answer.toolCalls { print(call.name, call.arguments) }
    /// ```
    ///
    /// - Parameters:
    ///   - isolation: The actor on which the closures run.
    ///   - onText: Gets the text as it is written.
    ///   - isFailure: Whether a message fails the answer, besides the errors that are known.
    /// - Returns: The whole answer.
    /// - Throws: What a loop with ``checkingErrors()`` would, or ``StreamError`` if the stream is of no known API or a tool
    ///   call's arguments are not JSON.
    public func answer(
        isolation: isolated (any Actor)? = #isolation, onText: (String) async throws -> Void = { _ in },
        failingIf isFailure: (JSONView) throws -> Bool = { _ in false }
    ) async throws -> ModelAnswer {
        var plan = plan
        plan.options.checksErrors = plan.options.checksErrors ?? true
        // Any other marker would stand for the end of an answer that has none.
        plan.options.endMarkers = [.done]
        var options = ProcessingOptions()
        options.expectsJSON = true
        let processor = FeedProcessor(plan.makeRun(processing: options), options: options)
        var assembler = AnswerAssembler()
        // An inspection may be of a replay, so the messages are only passed on. No JSON has a NUL in it.
        try await processor.run { message, output in
            guard let json = message.json, !json["type"].isString("ping") else { return Inspection(.unwanted) }
            output += json.text
            output.append(0)
            return Inspection(try isFailure(json) ? .failure : .wanted)
        } handle: { chunk in
            var text = ""
            for message in chunk.bytes.split(separator: 0) {
                try message.withUnsafeBytes { if let json = JSONView($0) { text += try assembler.read(json) } }
            }
            if !text.isEmpty { try await onText(text) }
        }
        return try assembler.finish(isComplete: !processor.hasEndedAtLimit)
    }
}
