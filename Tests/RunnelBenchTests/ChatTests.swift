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
    private func measure(_ pieces: KeyValuePairs<Int, String>, _ adjust: (inout Benchmark) -> Void = { _ in })
        async throws -> BenchmarkReport
    {
        var benchmark = Benchmark(.chat, request: .post("http://a.test/"))
        adjust(&benchmark)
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
            $0.chat.firstTokenGoal = .seconds(goals[0])
            $0.chat.perTokenGoal = .seconds(goals[1])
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

    // MARK: Lengths and turns

    /// A server with a token for each three characters, and 30 for its template. It stops at `longest` tokens.
    private func model(context: Int = .max, longest: Int = .max) throws -> LoopbackServer {
        try LoopbackServer { request in
            let limit = request.body.withUnsafeBytes { Int(JSONView($0)?["max_tokens"].number ?? 0) }
            let usage =
                #""prompt_tokens":\#(min(Self.tokens(in: request), context)),"completion_tokens":\#(min(limit, longest))"#
            let text = Self.openAI(#"{"content":"answer\n"}"#) + Self.openAI(#"{"content":"\#(request.index)"}"#)
            return .events([text, Self.ending(usage: usage)])
        }
    }

    private static func tokens(in request: RecordedRequest) -> Int { 30 + request.body.texts.joined().utf8.count / 3 }

    @Test(arguments: [40...40, 700...700, 100...2000])
    func inputTokensAreTheServersCountAndTheirCalibrationIsInNoFigure(lengths: ClosedRange<Int>) async throws {
        let server = try model()
        let report = try await run(on: server) { ($0.chat.inputTokens, $0.count, $0.seed) = (lengths, 40, 1) }
        let total = server.requests.suffix(40).map(Self.tokens).reduce(0, +)
        #expect(report.completed == 40 && report.chat.inputTokens == total && server.requests.count <= 43)
        #expect(abs(Double(total) / 20 / Double(lengths.lowerBound + lengths.upperBound) - 1) < 0.03)
    }

    @Test(arguments: [(2048, true), (2250, false)])
    func promptsThatAreCutALittleFailTheRunAfterwards(context: Int, fails: Bool) async throws {
        let report = try await run(on: model(context: context)) { $0.chat.inputTokens = 2250...2250 }
        #expect(await (report.verdict()?.benchmarkKind == .cannotCalibrate) == fails && report.completed == 2)
    }

    @Test func aSweepIsCalibratedOnce() async throws {
        let server = try model()
        let benchmark = Benchmark(.chat) { ($0.count, $0.chat.inputTokens) = (1, 900...900) }
        _ = try await benchmark.sweep(over: .connections([1, 1]), on: server.client())
        #expect(server.requests.count == 3 + 2)
    }

    @Test func lengthsThatCannotBeReachedAreRefusedBeforeTheRun() async throws {
        func failure(of lengths: ClosedRange<Int>, on server: LoopbackServer) async -> (any Error)? {
            await thrown { _ = try await run(on: server) { $0.chat.inputTokens = lengths } }
        }
        let silent = try LoopbackServer(.events([Self.word, Self.event("[DONE]")]))
        #expect(await failure(of: 99...99, on: silent)?.benchmarkKind == .cannotCalibrate)
        #expect(try await failure(of: 99...99, on: model(context: 33))?.benchmarkKind == .cannotCalibrate)
        #expect(try await failure(of: 9000...9000, on: model(context: 4096))?.text.includes("may cut") == true)
        #expect(try await failure(of: 20...20, on: model())?.text.includes("33 tokens") == true)
        #expect(try await failure(of: 99...99, on: LoopbackServer(.text(status: 401)))?.text.includes("401") == true)
    }

    @Test(arguments: [(nil, 5, nil), (9...9, 9, 0), (9...9, 8, 2)] as [(ClosedRange<Int>?, Int, Int?)])
    func answersBelowAFixedLengthAreShort(lengths: ClosedRange<Int>?, longest: Int, count: Int?) async throws {
        let report = try await run(on: model(longest: longest)) { $0.chat.outputTokens = lengths }
        #expect(report.chat.shortAnswers == count)
        #expect(try BenchmarkReport(json: Data(report.json)).chat.shortAnswers == count)
    }

    @Test(arguments: Path.allCases)
    func eachTurnHasTheServersOwnAnswersAndAFailureEndsItsConversation(path: Path) async throws {
        let server = try LoopbackServer { request in
            let text =
                Self.openAI(#"{"reasoning":"hm","content":"é\n"}"#) + Self.openAI(#"{"content":"\#(request.index)"}"#)
            return request.index == 4 ? .text(status: 500) : .events([text, Self.ending])
        }
        let benchmark = Benchmark(.chat) { ($0.count, $0.chat.turns, $0.chat.prompts) = (6, 3, ["a", "b", "c"]) }
        let report = try await benchmark.run(on: path.adapting(server.client()))
        let sent = server.requests.map(\.body.texts)
        #expect(report.completed == 5 && sent.map(\.count) == [1, 3, 5, 1, 3, 1])
        #expect(sent.map { $0[0] } == ["a", "a", "a", "b", "b", "c"])
        #expect(Array(sent[2].prefix(4)) == sent[1] + ["é\n1"] && sent[1][1] == "é\n0")
    }

    @Test func aTraceIsSentWhenItIsDueAndEndsWithItsLastAnswer() async throws {
        let (clock, scratch, server) = (ManualClock(), try Scratch(), try model())
        let lines = [(9000, 1), (29_000, 4), (13_000, 2), (13_000, 3)].map {
            #"{"timestamp":\#($0),"input_length":100,"output_length":\#($1)}"#
        }
        var benchmark = Benchmark(.chat) { ($0.chat.speed, $0.opensConnectionsAsNeeded) = (2, true) }
        try await benchmark.chat.readTrace(atPath: scratch.write("trace", lines.joined(separator: "\n")))
        benchmark.chat.tokenScale = TokenScale(base: 33, perWord: 2)
        let ended = Locked([Benchmark.Operation]())
        benchmark.onOperation = { operation in ended.withLock { $0.append(operation) } }
        let run = benchmark.start(on: server.client(clock: clock))
        for (count, wait) in [(1, 2), (3, 8)] {
            try await waitUntil("\(count) have ended") { ended.current.count == count }
            clock.advance(by: .seconds(wait))
        }
        let report = try await run.value
        let operations = ended.current.sorted { $0.outputTokens ?? 0 < $1.outputTokens ?? 0 }
        #expect(operations.map { $0.due.timeIntervalSince(operations[0].due).rounded() } == [0, 2, 2, 10])
        #expect(report.elapsed == .seconds(10) && report.latency.max == .zero && report.chat.outputTokens == 10)
    }

    @Test func completionsResponsesAndGenerateAreReadInTheirFormats() async throws {
        let done =
            #"{"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":7,"output_tokens":5}}}"#
        let answers: [String: Reply] = [
            "/v1/completions": .events([Self.event(#"{"choices":[{"text":"a"}]}"#), Self.ending]),
            "/v1/responses": .events([#"{"type":"response.output_text.delta","delta":"a"}"#, done].map(Self.event)),
            "/api/generate": .text(#"{"response":"a","done":true,"prompt_eval_count":7,"eval_count":5}"#),
        ]
        for (path, answer) in answers {
            let report = try await run(path, on: LoopbackServer(answer))
            #expect(report.chat.inputTokens == 14 && report.chat.outputTokens == 10, "\(path)")
        }
    }
}
