import RunnelKit
import RunnelQuery
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelBench

struct ChatTests {
    private static let role: String = openAI(#"{"role":"assistant","content":""}"#)
    private static let word: String = openAI(#"{"content":"a"}"#)
    private static let ending: String =
        event(#"{"choices":[{"delta":{},"finish_reason":"stop"}]}"#)
        + event(#"{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":5}}"#) + event("[DONE]")

    private static func event(_ data: String) -> String { "data: \(data)\n\n" }

    private static func openAI(_ delta: String) -> String {
        event(#"{"choices":[{"index":0,"delta":\#(delta)}],"usage":null}"#)
    }

    private func run(
        _ path: String = "/v1/chat/completions", on server: LoopbackServer,
        _ adjust: (inout Benchmark) -> Void = { _ in }
    )
        async throws -> BenchmarkReport
    {
        var benchmark = Benchmark(.chat, request: .get(path))
        benchmark.count = 2
        adjust(&benchmark)
        return try await benchmark.run(on: server.client())
    }

    /// Reads one answer without a server, with each piece at its time in seconds.
    private func measure(_ pieces: KeyValuePairs<Int, String>, _ adjust: (inout ChatOptions) -> Void = { _ in })
        async throws -> BenchmarkReport
    {
        var benchmark = Benchmark(.chat, request: .post("http://a.test/"))
        adjust(&benchmark.chat)
        let workload = try await Workload(benchmark, client: StubTransport().client())
        let figures = RunFigures(workload, settings: BenchmarkReport.Settings())
        figures.begin(Period(of: benchmark, now: .zero))
        let tally = figures.tally(onThread: 0)
        let meter = ReplyMeter(workload, tally: tally)
        tally.begin(OpenOperation(Schedule.Slot(number: 0, due: nil, isMeasured: true), entry: 0, at: .zero))
        meter.startNextReply()
        for (time, text) in pieces {
            _ = try Data(text).withUnsafeBytes { try meter.read($0, wireBytes: 0, at: .seconds(time)) }
        }
        return figures.report(at: .never, isFinal: true)
    }

    // MARK: Times

    @Test func eachTimeFollowsItsDefinition() async throws {
        let report = try await measure([
            1: Self.role, 2: Self.word, 5: Self.word + Self.word, 10: Self.word, 11: Self.ending,
        ])
        let chat = report.chat
        #expect(chat.timeToFirstToken.max == .seconds(2) && report.latency.max == .seconds(11))
        #expect(chat.timePerOutputToken.max == .seconds(2), "8 seconds over the 4 later tokens of the usage")
        #expect(
            chat.interTokenLatency.count == 3 && chat.interTokenLatency.min == .zero
                && chat.interTokenLatency.max == .seconds(5))
        #expect(chat.inputTokens == 7 && chat.outputTokens == 5 && !chat.countsChunks && report.goodputPerSecond == nil)
    }

    @Test(arguments: [
        #"{"reasoning_content":"a"}"#, #"{"reasoning":"a"}"#, #"{"tool_calls":[{"function":{"arguments":"{"}}]}"#,
        #"{"content":[{"type":"text","text":"a"}]}"#,
        #"{"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]}]}"#,
    ])
    func reasoningAndArgumentsAreContent(delta: String) async throws {
        let name = Self.openAI(#"{"content":null,"tool_calls":[{"function":{"name":"f","arguments":""}}]}"#)
        let report = try await measure([1: name, 2: Self.openAI(delta), 3: Self.word + Self.ending])
        #expect(report.chat.timeToFirstToken.max == .seconds(2))
    }

    private static func ending(_ reason: String = "stop", usage: String) -> String {
        event(#"{"choices":[{"delta":{},"finish_reason":"\#(reason)"}],"usage":{\#(usage)}}"#) + event("[DONE]")
    }

    @Test(arguments: [(word, 203, 1.0), (openAI(#"{"reasoning":"a"}"#), 201, 0.01), (word, 3, 1)])
    func onlyReasoningThatWasStreamedIsInTheTimePerToken(opening: String, total: Int, seconds: Double) async throws {
        let usage = #""completion_tokens":\#(total),"completion_tokens_details":{"reasoning_tokens":200}"#
        let chat = try await measure([1: opening, 3: Self.word + Self.ending(usage: usage)]).chat
        #expect(isNear(chat.timePerOutputToken.max, seconds) && chat.outputTokens == total)
    }

    @Test func anAnswerInOneChunkHasNoTimePerToken() async throws {
        let chat = try await measure([1: Self.word, 2: Self.ending]).chat
        #expect(chat.unstreamed == 1 && chat.timePerOutputToken.count == 0 && chat.cachedInputTokens == nil)
    }

    @Test func hiddenReasoningUpToTheLimitIsNoError() async throws {
        let usage = #""completion_tokens":9,"completion_tokens_details":{"reasoning_tokens":9}"#
        let report = try await measure([1: Self.role, 4: Self.ending("length", usage: usage)])
        #expect(report.completed == 1 && report.chat.timeToFirstToken.max == .seconds(4))
        #expect(
            try await measure([1: Self.role, 4: Self.ending("length", usage: #""completion_tokens":9"#)]).errors == 0)
    }

    @Test(arguments: [#""prompt_tokens_details":{"cached_tokens":64}"#, #""prompt_cache_hit_tokens":64"#])
    func cachedTokensAreTheServersCount(usage: String) async throws {
        #expect(try await measure([1: Self.word + Self.ending(usage: usage)]).chat.cachedInputTokens == 64)
    }

    @Test func withoutUsageChunksAreCounted() async throws {
        let chat = try await measure([1: String(repeating: Self.word, count: 1500), 2: Self.event("[DONE]")]).chat
        #expect(
            chat.outputTokens == 1500 && chat.interTokenLatency.count == 1499 && chat.inputTokens == nil
                && chat.countsChunks)
    }

    @Test(arguments: [([2, 1, 7], 1), ([1, 1, 7], 0), ([2, 0, 7], 0), ([2, 1, 6], 0)])
    func aGoodRequestMeetsEveryGoal(goals: [Int], goodCount: Int) async throws {
        let report = try await measure([2: Self.word, 6: Self.word, 7: Self.ending]) {
            $0.firstTokenGoal = .seconds(goals[0])
            $0.perTokenGoal = .seconds(goals[1])
            $0.latencyGoal = .seconds(goals[2])
        }
        #expect(report.goodCount == goodCount)
    }

    // MARK: Servers

    @Test(arguments: [
        (word + event(#"{"error":{"message":"full"}}"#) + ending, "stream_error"), (word + word, "cut"),
        (role + ending, "protocol"), (word + ending("abort", usage: ""), "stream_error"),
    ])
    func aFailedAnswerIsInNoFigure(answer: String, cause: String) async throws {
        let report = try await run(on: LoopbackServer(.events([answer])))
        #expect(report.errorsByCause == [cause: 2] && report.bytes == 0 && report.chat.outputTokens == 0)
        #expect(report.chat.timeToFirstToken.count == 0 && report.chat.interTokenLatency.count == 0)
    }

    @Test func aServerThatStaysOpenAfterItsEndingHoldsNothingUp() async throws {
        let report = try await run(on: LoopbackServer(.events([Self.word, Self.ending]).fault(.stall, at: .end)))
        #expect(report.completed == 2 && report.chat.outputTokens == 10)
    }

    @Test func anthropicHasItsOwnFormat() async throws {
        let events =
            [
                "message_start":
                    #""message":{"usage":{"input_tokens":3,"cache_read_input_tokens":8,"output_tokens":1}}"#,
                "content_block_delta": #""delta":{"type":"thinking_delta","thinking":"a"}"#,
                "message_delta": #""usage":{"output_tokens":4}"#, "message_stop": #""a":0"#,
            ] as KeyValuePairs
        let server = try LoopbackServer(
            .events(events.map { "event: \($0)\n" + Self.event(#"{"type":"\#($0)",\#($1)}"#) }))
        let report = try await run("/v1/messages", on: server) { $0.chat.prompts = ["Hi"] }
        #expect(report.chat.inputTokens == 22 && report.chat.cachedInputTokens == 16 && report.chat.outputTokens == 8)
        #expect(
            server.requests[0].text == #"{"stream":true,"max_tokens":128,"messages":[{"role":"user","content":"Hi"}]}"#)
        #expect(server.requests[0].headers["anthropic-version"] != nil && server.requests[0].method == .post)
    }

    @Test func ollamaHasItsOwnFormat() async throws {
        let start = #"{"model":"m","message":{"content":"a"},"done":false}"# + "\n"
        let server = try LoopbackServer(
            .text(start + #"{"done":true,"prompt_eval_count":3,"eval_count":4}"#), .text(start))
        let report = try await run("/api/chat", on: server)
        #expect(report.chat.inputTokens == 3 && report.chat.outputTokens == 4 && report.errorsByCause == ["cut": 1])
        #expect(server.requests[0].text.includes(#""options":{"num_predict":128}"#))
    }

    @Test func aRateGetsTheConnectionsItNeedsAndItsAnswersAreWaitedFor() async throws {
        let clock = ManualClock()
        let gate = Gate()
        let server = try LoopbackServer(.events([Self.word, Self.ending]).fault(.wait(gate), at: .head(after: 0)))
        var benchmark = Benchmark(.chat, request: .post("/"))
        benchmark.rate = 1
        benchmark.duration = .seconds(6)
        benchmark.opensConnectionsAsNeeded = true
        async let result = benchmark.run(on: server.client(clock: clock))
        for count in 1...6 {
            try await waitUntil("request \(count) has come") { server.requests.count == count }
            clock.advance(by: .seconds(count < 6 ? 1 : 5))
        }
        gate.open()
        let report = try await result
        #expect(
            report.completed == 6 && report.elapsed == .seconds(6) && report.chat.timeToFirstToken.max == .seconds(10))
    }

    // MARK: Requests

    @Test func extraMembersAreMergedIntoOurOwn() throws {
        var options = ChatOptions()
        options.model = "m\"1"
        options.prompts = ["a", "b"]
        let bodies = try ChatBodies(
            options, for: .openAI, extras: Data(#"{ "stream_options": null, "max_completion_tokens": 9 }"#), seed: nil)
        #expect(
            bodies.body(number: 3).text
                == #"{"model":"m\"1","stream":true,"messages":[{"role":"user","content":"b"}],"max_completion_tokens":9}"#
        )
        let deep = Data(#"{"options": {"a": {"b": null, "c": [null]}}, "absent": null, "messages": []}"#)
        #expect(
            try ChatBodies(ChatOptions(), for: .ollama, extras: deep, seed: nil).body(number: 0).text
                == #"{"stream":true,"options":{"num_predict":128,"a":{"c":[null]}},"messages":[]}"#)
        let abyss = Data(String(repeating: #"{"a":"#, count: 50_000) + "1" + String(repeating: "}", count: 50_000))
        #expect(try ChatBodies(options, for: .openAI, extras: abyss, seed: nil).body(number: 0).count > abyss.count)
        #expect(throws: HTTPError.self) { try ChatBodies(options, for: .openAI, extras: Data("[1]"), seed: nil) }
    }

    @Test(arguments: [
        (ChatAPI.anthropic, #"{"model":"m","stream":true,"max_tokens":7,"messages":[],"tools":[1],"system":"s"}"#),
        (.ollama, #"{"model":"m","stream":true,"options":{"num_predict":7},"messages":[],"tools":[1]}"#),
    ])
    func aPromptsOwnMembersAreSentIfTheAPIHasThem(api: ChatAPI, body: String) throws {
        var options = ChatOptions()
        options.model = "m"
        let line =
            #"{"messages":[],"max_tokens":7,"tools":[1],"system":"s","stream":false,"model":"x","top_p":null,"id":3}"#
        try options.readPrompts(from: Data(line), name: "p")
        #expect(try ChatBodies(options, for: api, extras: nil, seed: nil).body(number: 0).text == body)
    }

    @Test func nullsInsideAPromptsMembersAreKept() throws {
        var options = ChatOptions()
        try options.readPrompts(from: Data(#"{"prompt":"a","response_format":{"schema":{"const":null}}}"#), name: "p")
        #expect(
            try ChatBodies(options, for: .openAI, extras: nil, seed: nil).body(number: 0).text.includes(
                #"{"const":null}"#))
    }

    @Test(arguments: [true, false])
    func aSweepRepeatsNoPrompt(areGiven: Bool) async throws {
        let server = try LoopbackServer(.events([Self.word, Self.ending]))
        let benchmark = Benchmark(.chat) {
            ($0.count, $0.seed, $0.chat.promptWords) = (2, 7, 1)
            $0.chat.prompts = areGiven ? ["a", "b", "c", "d", "e", "f"] : []
        }
        #expect(try await benchmark.sweep(over: .connections([1, 2, 1]), on: server.client()).runs.count == 3)
        #expect(Set(server.requests.map(\.text)).count == 6)
    }

    @Test(arguments: [false, true])
    func aHungAnswerEntersTheTimeToTheFirstTokenOnlyWithoutContent(hasContent: Bool) async throws {
        let workload = try await Workload(Benchmark(.chat) { $0.grace = .zero }, client: StubTransport().client())
        let figures = RunFigures(workload, settings: BenchmarkReport.Settings())
        figures.begin(Period(of: workload.benchmark, now: .zero))
        let tally = figures.tally(onThread: 0)
        let meter = ReplyMeter(workload, tally: tally)
        tally.begin(OpenOperation(Schedule.Slot(number: 0, due: nil, isMeasured: true), entry: 0, at: .zero))
        meter.startNextReply()
        _ = try Data(hasContent ? Self.word : Self.role).withUnsafeBytes {
            try meter.read($0, wireBytes: 0, at: .seconds(1))
        }
        tally.fail(with: CancellationError(), answer: meter.answer, at: .seconds(10))
        let report = figures.report(at: .seconds(10), isFinal: true)
        #expect(report.latency.max == .seconds(10) && report.chat.timeToFirstToken.count == (hasContent ? 0 : 1))
    }

    @Test func generatedPromptsStartDifferentlyUnlessTheirSeedIsTheSame() throws {
        func prompts(seed: Int?) throws -> [[String]] {
            let bodies = try ChatBodies(ChatOptions(), for: .openAI, extras: nil, seed: seed)
            return (0..<20).map { number in
                bodies.body(number: number).withUnsafeBytes {
                    JSONView($0)?["messages"][0]["content"].string?.pieces(between: " ") ?? []
                }
            }
        }
        let all = try [nil, nil, 1, 2].flatMap(prompts)
        #expect(Set(all.map(\.first)).count == 80 && all.allSatisfy { $0.count == 200 })
        #expect(try prompts(seed: 1) == prompts(seed: 1))
    }

    @Test func aFileOfPromptsIsReadAsPeopleSaveIt() async throws {
        let text = "\u{FEFF}# {a} \"b\"\r\n \r\n{ \"prompt\": \"é\" }\r\n{\"messages\": [ {\"role\": \"system\"} ]}"
        var options = ChatOptions()
        try options.readPrompts(from: Data(text), name: "p")
        #expect(
            options.conversations.map(\.messages.text) == [
                ##"[{"role":"user","content":"# {a} \"b\""}]"##, #"[{"role":"user","content":"é"}]"#,
                #"[{"role":"system"}]"#,
            ])
        for (text, words) in [
            ("a\n\n{\"text\": \"b\"}", "line 3"), ("{\"prompt\": \"cut", "line 1"), ("\r\n", "empty"),
            ("[\n{\n", "jq -c"), ("[{\"prompt\":\"a\"}]", "jq -c"),
        ] {
            #expect(
                await thrown { try options.readPrompts(from: Data(text), name: "p") }?.text.includes(words) == true)
        }
    }
}
