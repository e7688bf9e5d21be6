import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Feeds that are read as bytes, and what is expected of their content.
struct ProcessingTests {
    private struct Outcome {
        var output: String = ""
        var chunkCount: Int = 0
        var faults: [String] = []
        var error: StreamError?
    }

    /// Writes the string `t` of each message.
    private func process<Element>(_ feed: Feed<Element>, _ adjust: (inout ProcessingOptions) -> Void = { _ in }) async
        -> Outcome
    {
        var options = ProcessingOptions()
        options.expectsJSON = true
        adjust(&options)
        var outcome = Outcome()
        let error = await thrown {
            try await feed.process(options) { message, output in
                output += (message.json?["t"].string ?? "taken back").utf8
                return Inspection(message.json?["t"].string.map { $0.isEmpty ? .blank : .wanted } ?? .unwanted)
            } handle: { chunk in
                outcome.output += String(utf8: chunk.bytes)
                outcome.chunkCount += chunk.count > 0 ? 1 : 0
                outcome.faults += chunk.faults.compactMap(\.serverMessage)
            }
        }
        #expect(error == nil || error is StreamError)
        outcome.error = error as? StreamError
        return outcome
    }

    private func lines(_ body: String, type: String = "application/x-ndjson") -> Feed<String> {
        StubTransport(headers: [.contentType: type], body: body).client().lines(for: .get("/"))
    }

    @Test func onlyWantedOutputIsKeptAndComesInChunks() async {
        let body =
            #"{"t":"a"}"# + "\nping\n\n{}\n\u{1E}" + #"{"t":"b","n":[NaN,-Infinity]}"# + "\r\n" + #"{"t":"c"}"# + "\n"
        let whole = await process(lines(body))
        #expect(whole.output == "abc" && whole.chunkCount == 1 && whole.error == nil)
        let limited = await process(lines(body)) { $0.batches = BatchOptions(size: 2) }
        #expect(limited.output == "abc" && limited.chunkCount == 2)
    }

    @Test func aDamagedMessageFailsTheFeedAtItsEnd() async {
        let outcome = await process(lines("{\"t\":\"a\"}\n{\"t\":\n {oops}\n{\"t\":\"b\"}\n"))
        #expect(outcome.output == "ab" && outcome.faults.count == 2 && outcome.faults.first == "{\"t\":")
        #expect(outcome.error?.kind == .damagedMessage && outcome.error?.text.includes("2 messages") == true)
    }

    @Test func aFeedNeedsSomeJSONUnlessItHasNoMessage() async {
        #expect(await process(lines("ping\n")).error?.kind == .wrongContentType)
        #expect(await process(lines("ping\n")) { $0.expectsJSON = false }.error == nil)
        #expect(await process(lines("\n")).error == nil)
        #expect(
            await process(chunks([Data("data: END\n\n")]).events(StreamOptions(until: [.data("END")]))).error == nil)
    }

    @Test(arguments: [("ping\nping\n", false), ("ping\nUnauthorized\n", true)])
    func aDurationExcusesOnlyAKeepAlive(body: String, fails: Bool) async throws {
        let clock = ManualClock()
        let server = try LoopbackServer(.events([body]).fault(.stall, at: .end))
        var options = StreamOptions()
        options.duration = .seconds(5)
        var processing = ProcessingOptions()
        processing.expectsJSON = true
        let seen = Locked(0)
        let feed = server.client(clock: clock).lines(for: .get("/", headers: [:]), options: options)
        async let error = thrown { [processing] in
            try await feed.process(processing) { _, _ in
                seen.withLock { $0 += 1 }
                return Inspection(.unwanted)
            } handle: { _ in
            }
        }
        try await waitUntil("both lines have come") { seen.current == 2 }
        clock.advance(by: .seconds(5))
        #expect(await (error != nil) == fails)
    }

    @Test func aPageOrAnEventStreamIsNoJSONLines() async {
        #expect(
            await process(lines(" \n <html>\n{\"t\":\"a\"}\n", type: "text/html")).error?.contentType == "text/html")
        #expect(
            await process(lines("data: {}\n{\"t\":\"a\"}\n", type: "text/event-stream")).error?.contentType
                == .eventStream)
        for type in ["text/html", "text/event-stream"] {
            #expect(await process(lines("{\"t\":\"a\"}\n", type: type)).error == nil)
        }
    }

    @Test(arguments: [(1, Reply.Fault?.none), (100, .stall)])
    func linesWithoutAnyEventAreAnErrorAndAreNotFetchedAgain(count: Int, ending: Reply.Fault?) async throws {
        let reply = Reply.events([String(repeating: "{\"t\":\"a\"}\n", count: count)])
        let server = try LoopbackServer(ending.map { reply.fault($0, at: .end) } ?? reply)
        let error = await server.client().events(for: .get("/")).outcome().error as? StreamError
        #expect(error?.kind == .wrongContentType && error?.serverMessage?.hasPrefix("{\"t\"") == true)
        #expect(server.requests.count == 1)
        let late = chunks([Data(String(repeating: "noise\n", count: 100) + "data: END\n\n")])
        #expect(await late.events(StreamOptions(until: [.data("END")])).outcome().error is StreamError)
        #expect(try await chunks([Data("noise\n: a comment\n")]).events.all().isEmpty)
    }

    @Test func anAnswerFromWhichNothingWasTakenIsAFailure() async {
        func failure(_ delta: String, taking text: String) async -> StreamError? {
            let body = #"data: {"t":"\#(text)","choices":[{"delta":\#(delta),"finish_reason":"stop"}]}"# + "\n\n"
            return await process(StubTransport(body: body).client().events(for: .post("/"))) {
                $0.extractsAnswer = true
            }.error
        }
        #expect(await failure(#"{"content":"a"}"#, taking: "")?.text.includes("has text") == true)
        #expect(await failure(#"{"tool_calls":[{}]}"#, taking: "")?.text.includes("a tool call") == true)
        #expect(await failure(#"{"content":"a"}"#, taking: "a") == nil)
        #expect(await failure(#"{"content":""}"#, taking: "") == nil)
    }
}
