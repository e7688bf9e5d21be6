import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Answers that are put together from each API's stream.
struct ModelAnswerTests {
    /// Each has the same reasoning, text, call and counts.
    private static let streams: [(finish: String, messages: String)] = [
        (
            "tool_calls",
            #"""
            {"model":"m","choices":[{"index":1,"delta":{"content":"no"},"finish_reason":"stop"},{"index":0,"delta":{"reasoning_content":"Hm."}}]}
            {"choices":[{"index":0,"delta":{"content":[{"type":"text","text":"Low "}]}}]}
            {"choices":[{"index":0,"delta":{"content":"tide","tool_calls":[{"index":0,"id":"c1","function":{"name":"tide","arguments":"{\"port\":"}}]}}]}
            {"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\n\"Brest\"}"}}]},"finish_reason":"tool_calls"}]}
            {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":31}}
            """#
        ),
        (
            "tool_use",
            #"""
            {"type":"message_start","message":{"model":"m","usage":{"input_tokens":4,"cache_read_input_tokens":5,"output_tokens":1}}}
            {"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm."}}
            {"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"Low tide"}}
            {"type":"content_block_start","index":2,"content_block":{"type":"server_tool_use","id":"s","name":"search","input":{}}}
            {"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{}"}}
            {"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"c1","name":"tide","input":{}}}
            {"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"port\":\"Brest\"}"}}
            {"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":31}}
            {"type":"message_stop"}
            """#
        ),
        (
            "completed",
            #"""
            {"type":"response.created","response":{"model":"m"}}
            {"type":"response.reasoning_summary_text.delta","delta":"Hm."}
            {"type":"response.output_text.delta","delta":"Low tide"}
            {"type":"response.output_item.added","output_index":2,"item":{"type":"function_call","id":"fc","call_id":"c1","name":"tide","arguments":""}}
            {"type":"response.function_call_arguments.delta","output_index":2,"delta":"{\"port\":\"Brest\"}"}
            {"type":"response.output_item.done","output_index":2,"item":{"type":"function_call","call_id":"c1","name":"tide","arguments":"{\"port\":\"Brest\"}"}}
            {"type":"response.completed","response":{"model":"m","status":"completed","usage":{"input_tokens":9,"output_tokens":31}}}
            """#
        ),
        (
            "STOP",
            #"""
            {"modelVersion":"m","candidates":[{"content":{"parts":[{"text":"Hm.","thought":true},{"text":"Low tide"}]}}]}
            {"candidates":[{"content":{"parts":[{"functionCall":{"id":"c1","name":"tide","args":{"port":"Brest"}}}]},"finishReason":"STOP"}]}
            {"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":30,"thoughtsTokenCount":1}}
            """#
        ),
        (
            "stop",
            #"""
            {"model":"m","message":{"thinking":"Hm.","content":"Low tide"},"done":false}
            {"model":"m","message":{"content":"","tool_calls":[{"id":"c1","function":{"name":"tide","arguments":{"port":"Brest"}}}]},"done":false}
            {"model":"m","message":{"content":""},"done":true,"done_reason":"stop","prompt_eval_count":9,"eval_count":31}
            """#
        ),
    ]

    private func feed(_ messages: String) -> Feed<String> {
        StubTransport(body: messages + "\n").client().lines(for: .post("/"))
    }

    private func failure(_ messages: String) async -> StreamError.Kind? {
        (await thrown { try await feed(messages).answer() } as? StreamError)?.kind
    }

    @Test(arguments: streams.indices)
    func eachAPIGivesTheSameAnswer(index: Int) async throws {
        let (finish, messages) = Self.streams[index]
        var written = ""
        let answer = try await feed(messages).answer(onText: { written += $0 })
        let start =
            #"{"model":"m","text":"Low tide","reasoning":"Hm.","tool_calls":[{"id":"c1","name":"tide","arguments":{"port":"Brest"}}],"#
        #expect(answer.json == start + #""finish_reason":"\#(finish)","usage":{"input_tokens":9,"output_tokens":31}}"#)
        #expect(written == "Low tide" && answer.isComplete)
        #expect(await failure(messages.cut(at: "\n").before) == .unfinishedAnswer)
    }

    @Test func argumentsAreJSONOrEmpty() async throws {
        func call(_ arguments: String) -> String {
            #"{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"f","arguments":"\#(arguments)"}}]},"finish_reason":"tool_calls"}]}"#
        }
        let answer = try await feed(call("")).answer()
        #expect(answer.toolCalls.map(\.arguments) == ["{}"] && answer.usage == nil)
        #expect(await failure(call("{oops")) == .unfinishedAnswer)
    }

    @Test func anotherStreamIsNoAnswer() async {
        #expect(await failure(#"{"price":7}"#) == .wrongContentType)
        #expect(await failure("") == .unfinishedAnswer)
    }
}
