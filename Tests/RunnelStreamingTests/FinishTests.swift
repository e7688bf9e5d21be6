import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// The reasons for which an answer may end, and what a request is owed.
struct FinishTests {
    private enum API: CaseIterable {
        case chat, responses, anthropic, ollama, gemini, llamaCpp

        func answer(text: String, reason: String) -> [String] {
            switch self {
            case .chat:
                [
                    #"{"choices":[{"delta":{"content":"\#(text)","reasoning":"hm"}}]}"#,
                    #"{"choices":[{"finish_reason":"\#(reason)"}]}"#,
                ]
            case .responses:
                [
                    #"{"type":"response.created"}"#, #"{"type":"response.output_text.delta","delta":"\#(text)"}"#,
                    #"{"type":"response.incomplete","response":{"incomplete_details":{"reason":"\#(reason)"}}}"#,
                ]
            case .anthropic:
                [
                    #"{"type":"message_start"}"#, #"{"type":"content_block_delta","delta":{"text":"\#(text)"}}"#,
                    #"{"type":"message_delta","delta":{"stop_reason":"\#(reason)"}}"#, #"{"type":"message_stop"}"#,
                ]
            case .ollama:
                [#"{"model":"m","response":"\#(text)","done":false}"#, #"{"done":true,"done_reason":"\#(reason)"}"#]
            case .llamaCpp:
                [
                    #"{"content":"\#(text)","stop":false,"tokens_predicted":1}"#,
                    #"{"stop":true,"stop_type":"\#(reason)","tokens_predicted":1}"#,
                ]
            case .gemini:
                [#"{"candidates":[{"content":{"parts":[{"text":"\#(text)"}]},"finishReason":"\#(reason)"}]}"#]
            }
        }
    }

    /// Why the answer fails; `nil` if it is a success.
    private func failure(
        of messages: [String], asking json: String = "{}", method: HTTPMethod = .post,
        _ adjust: (inout StreamOptions) -> Void = { _ in }
    ) async -> StreamError.Kind? {
        var options = StreamOptions(reconnects: false)
        adjust(&options)
        var request = Request.post("/", body: .text(json))
        request.method = method
        let client = StubTransport(body: messages.map { "data: \($0)\n\n" }.joined()).client()
        let error = await client.events(for: request, options: options).outcome().error
        #expect(error == nil || error is StreamError)
        return (error as? StreamError)?.kind
    }

    @Test(arguments: API.allCases)
    private func onlyAKnownGoodReasonIsASuccess(api: API) async {
        for reason in ["stop", "STOP", "end_turn", "tool_calls", "Eos_Token", "pause_turn", "unload"] {
            #expect(await failure(of: api.answer(text: "a", reason: reason)) == nil, "\(reason)")
        }
        for reason in ["abort", "content_filter", "refusal", "SAFETY", "never_seen"] {
            let answer = api.answer(text: "a", reason: reason)
            #expect(await failure(of: answer) == .abnormalFinish, "\(reason)")
            #expect(await failure(of: answer + ["END"]) { $0.endMarkers = [.data("END")] } == .abnormalFinish)
            #expect(await failure(of: answer) { $0.allowedFinishReasons = [reason.uppercased()] } == nil)
            #expect(await failure(of: answer) { $0.checksErrors = false } == nil)
            #expect(await failure(of: answer) { $0.count = answer.count } == nil)
            #expect(await failure(of: answer, method: .get) == nil)
        }
    }

    @Test(arguments: API.allCases, ["length", "MAX_TOKENS", "max_output_tokens", "model_length", "limit"])
    private func aLimitIsGoodOnlyIfItWasAskedForAndSomethingCame(api: API, reason: String) async {
        let answer = api.answer(text: "a", reason: reason)
        let limits = [
            #"{"max_tokens":9}"#, #"{"max_completion_tokens":9}"#, #"{"max_output_tokens":9}"#, #"{"n_predict":9}"#,
            #"{"options":{"num_predict":9}}"#, #"{"generationConfig":{"maxOutputTokens":9}}"#,
        ]
        for json in limits { #expect(await failure(of: answer, asking: json) == nil, "\(json)") }
        for json in ["{}", #"{"n_predict":-1}"#, #"{"max_tokens":null}"#, #"{"a":{"max_tokens":9}}"#] {
            #expect(await failure(of: answer, asking: json) == .unfinishedAnswer, "\(json)")
        }
        #expect(await failure(of: api.answer(text: "", reason: reason), asking: limits[0]) == .unfinishedAnswer)
    }

    @Test func aFullContextIsNotTheRequestsLimit() async {
        let answer = API.chat.answer(text: "a", reason: "length") + [#"{"choices":[],"timings":{"predicted_n":12}}"#]
        #expect(await failure(of: answer, asking: #"{"max_tokens":12}"#) == nil)
        #expect(await failure(of: answer, asking: #"{"max_tokens":400}"#) == .unfinishedAnswer)
    }

    @Test func anEmptyReasonIsNone() async {
        let start = [#"{"choices":[{"finish_reason":""}]}"#, #"{"choices":[{"finish_reason":"null"}]}"#]
        #expect(await failure(of: start) == .unfinishedAnswer)
        #expect(await failure(of: start + ["[DONE]"]) == nil)
        #expect(await failure(of: [#"{"type":"response.incomplete"}"#]) == .unfinishedAnswer)
    }

    @Test func eachChoiceNeedsItsOwnEnd() async {
        let start = [#"{"choices":[{"index":1}]}"#, #"{"choices":[{"index":0,"finish_reason":"stop"}]}"#]
        #expect(await failure(of: start) == .unfinishedAnswer)
        #expect(await failure(of: start + [#"{"choices":[{"index":1,"finish_reason":"stop"}]}"#]) == nil)
        #expect(await failure(of: start + [#"{"choices":[{},{"finish_reason":"error"}]}"#]) == .reportedError)
    }

    @Test(arguments: [
        #"{"choices":[{"delta":{"refusal":"no"},"finish_reason":"stop"}]}"#,
        #"{"type":"response.refusal.delta","delta":"no"}"#,
        #"{"promptFeedback":{"blockReason":"OTHER"}}"#, #"{"jsonrpc":"2.0","id":1,"result":{"isError":true}}"#,
    ])
    func aRefusalIsAFailure(message: String) async { #expect(await failure(of: [message]) == .refusal) }

    @Test func aPostIsOwedAnEventAndItsResponse() async {
        #expect(await failure(of: []) == .unfinishedAnswer)
        let call = #"{"jsonrpc":"2.0","id":7,"method":"tools/call"}"#
        let others = [#"{"jsonrpc":"2.0","id":7,"method":"ping"}"#, #"{"jsonrpc":"2.0","id":"7","result":{}}"#]
        #expect(await failure(of: others, asking: call) == .unfinishedAnswer)
        #expect(
            await failure(of: others + [#"{"jsonrpc":"2.0","id":7,"result":{"isError":false}}"#], asking: call) == nil)
        #expect(await failure(of: others, asking: #"{"jsonrpc":"2.0","method":"notify"}"#) == nil)
    }

    @Test(arguments: [
        #"{"type":"ERROR","object":{"kind":"Status","message":"too old","v":"0"}}"#,
        #"{"object": {"kind": "Status", "message": "too old", "v": "0"}, "type": "ERROR"}"#,
    ])
    func aWatchsErrorFailsEvenAGetAndKeepsThePosition(message: String) async throws {
        let scratch = try Scratch()
        let position = try StreamPosition(path: scratch["state"])
        let client = StubTransport(body: #"{"type":"ADDED","object":{"v":"5"}}"# + "\n\(message)\n").client()
        let cursor = FeedCursor<String>(parameter: "version") { $0.includes("ADDED") ? "5" : "0" }
        let (lines, error) = await client.lines(for: .get("/")).resuming(with: cursor, savingTo: position).outcome()
        #expect(lines.count == 1 && (error as? StreamError)?.serverMessage == "too old" && position.lastEventID == "5")
    }
}
