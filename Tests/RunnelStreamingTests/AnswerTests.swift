import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Failures and endings that servers put inside a 200 response.
struct AnswerTests {
    private static let half: String =
        #"data: {"object":"chat.completion.chunk","choices":[{"finish_reason":null}]}"# + "\n\n"
    private static let errorForms: [String] = [
        #"data: {"error":{"message":"no room","code":400}}"# + "\n\n",
        #"data: {"error":"no room"}"# + "\n\n",
        #"data: {"object":"error","message":"no room"}"# + "\n\n",
        #"data: {"type":"error","error":{"type":"overloaded_error","message":"no room"}}"# + "\n\n",
        #"data: {"type":"response.failed","response":{"error":{"message":"no room"}}}"# + "\n\n",
        #"data: {"choices":[{"finish_reason":"error","error":{"message":"no room"}}]}"# + "\n\n",
        "event: error\ndata: no room\n\n",
        #"error: {"code":400,"message":"no room"}"# + "\n\n",
        "error:no room\r\n",
        #"{"error":{"message":"no room"}}"# + "\n",
        "{ never closed\n{\n\n \"error\": \"no room\"\n}\n",
        "{\r\n  \"error\": {\r\n    \"status\": \"}\\\"{{\",\r\n    \"message\": \"no room\"\r\n  }\r\n}\r\n",
    ]

    private func events(_ text: String, until markers: [EndMarker] = [], seed: Int = 0) -> Feed<ServerSentEvent> {
        var random = SeededRandom(seed: seed)
        return chunks(random.split(Data(text), largest: seed == 0 ? 1000 : 9)).events(StreamOptions(until: markers))
    }

    private func kind(of error: (any Error)?) -> StreamError.Kind? { (error as? StreamError)?.kind }

    @Test(arguments: errorForms, 0..<3)
    func anErrorIsThrownWithTheServersWords(form: String, seed: Int) async throws {
        let text = Self.half + form + Self.half + "data: [DONE]\n\n"
        let (before, error) = await events(text, until: [.data("[DONE]")], seed: seed).checkingErrors().outcome()
        #expect(before.count == 1 && kind(of: error) == .reportedError)
        #expect((error as? StreamError)?.serverMessage == "no room" && error?.text.includes("no room") == true)
        #expect(await events(text, until: [.data("[DONE]")], seed: seed).outcome().error == nil)
    }

    @Test func anErrorNeedsNoLineEndingAndComesBeforeDecoding() async throws {
        #expect(kind(of: await events(#"{"error":"x"}"#).checkingErrors().outcome().error) == .reportedError)
        #expect(kind(of: await events("{\n \"error\": {\"code").checkingErrors().outcome().error) == .reportedError)
        let numbers = chunks([Data("1\n{\"error\":\"no room\"}")]).lines.decoding(Int.self)
        let (before, error) = await numbers.checkingErrors().outcome()
        #expect(before == [1] && kind(of: error) == .reportedError)
    }

    @Test func lookalikesAreNoErrors() async throws {
        let fine = [
            #"{"error":null}"#, #"{"error":false}"#, #"{"error":""}"#, #"{"error":{ }}"#, #"{"a":{"error":"deep"}}"#,
            #"{"type":"error_rate"}"#, #"[{"error":"x"}]"#, "error: text", #"{"error":"x"} and more"#,
        ]
        let strays = ": error: no\nerrors: no\n{\"status\":\"queued\"}\n{\"error\":null}\n{ \"error\": never closed\n\n"
        #expect(try await events(strays + fine.map { "data: \($0)\n\n" }.joined()).checkingErrors().all().count == 9)
    }

    @Test(arguments: [
        (#"{"object":"chat.completion.chunk","choices":[{"finish_reason":""}]}"#, "[DONE]"),
        (#"{"object":"chat.completion.chunk"}"#, #"{"choices":[{"finish_reason":"stop"}]}"#),
        (#"{"type":"response.created"}"#, #"{"type":"response.completed"}"#),
        (#"{"type":"message_start"}"#, #"{"type":"message_stop"}"#),
        (#"{"model":"m","done":false}"#, #"{"done":true}"#),
        (#"{"candidates":[{"content":{}}]}"#, #"{"candidates":[{"finishReason":"STOP"}]}"#),
    ])
    func anAnswerNeedsItsEnding(start: String, ending: String) async throws {
        let usage = #"{"object":"usage","done":false}"#
        let whole = [start, ending, usage].map { "data: \($0)\n\n" }
        #expect(try await events(whole.joined()).checkingErrors().all().count == (ending == "[DONE]" ? 1 : 3))
        let (before, error) = await events(whole[0] + whole[2]).checkingErrors().outcome()
        #expect(before.count == 2 && kind(of: error) == .unfinishedAnswer)
    }

    @Test func onlyARequiredMarkerExcusesTheEnding() async throws {
        let text = "data: {\"type\":\"message_start\"}\n\ndata: [DONE]\n\n"
        #expect(await events(text, until: [.data("[DONE]")]).checkingErrors().outcome().error == nil)
        let optional = events(text, until: [.data("[DONE]", isRequired: false)])
        #expect(kind(of: await optional.checkingErrors().outcome().error) == .unfinishedAnswer)
    }

    @Test(arguments: [
        ("data: END", true), ("data: END\n", true), ("data:END\r", true), ("event: stop\ndata: {\n", true),
        ("data: EN", false), ("data: END\ndata", false), ("data: END\ndata: \n", false),
        ("event: stop\ndata: {", false), ("event: other\ndata: {}\n", false),
    ])
    func aLastMarkerNeedsNoBlankLine(tail: String, isComplete: Bool) async throws {
        for seed in 0..<3 {
            let (all, error) = await events("data: a\n\n" + tail, until: [.data("END"), .event("stop")], seed: seed)
                .outcome()
            #expect(all.map(\.data) == ["a"] && error?.kind == (isComplete ? nil : .connectionLost))
        }
    }

    @Test func aCutConnectionProvesNoMarker() async throws {
        let server = try LoopbackServer(.events(["data: END\n"]).fault(.cut, at: .end))
        let feed = server.client().events(for: .post("/"), options: StreamOptions(until: [.data("END")]))
        #expect(await feed.outcome().error?.kind == .connectionLost)
    }

    @Test func aPostThatAcceptsJSONMayGetIt() async throws {
        let json: Headers = [.contentType: "application/json; charset=utf-8"]
        let server = try LoopbackServer { request in
            switch request.path {
            case "/none": .chunks([], status: 202, headers: [.contentType: "text/html"])
            case "/quiet":
                Reply.chunks([], status: 202, headers: [.contentType: "text/event-stream"]).fault(.stall, at: .end)
            case "/cut": .text("{\"id\":", headers: json)
            case "/later": .text("{}", status: 202, headers: json)
            default: .text("\u{FEFF}{\n  \"id\": 1\n}\r\n", headers: json).byteByByte()
            }
        }
        let api = server.client()
        let accept: Headers = [.accept: "Application/JSON;q=0.9, text/event-stream"]
        #expect(try await api.events(for: .post("/", headers: accept)).all() == [.init(data: "{\n  \"id\": 1\n}")])
        #expect(try await api.events(for: .post("/later", headers: accept)).all().map(\.data) == ["{}"])
        #expect(try await api.events(for: .post("/none"), options: StreamOptions(reconnects: true)).all().isEmpty)
        #expect(try await api.events(for: .post("/quiet")).response().head.status == 202)
        #expect(await api.events(for: .post("/cut", headers: accept)).outcome().error?.kind == .connectionLost)

        var small = StreamOptions()
        small.maxEventSize = 5
        #expect(await api.events(for: .post("/", headers: accept), options: small).outcome().error?.kind == .tooLarge)
        for request in [Request.post("/"), .get("/", headers: accept)] {
            let error = await api.events(for: request).outcome().error
            #expect(kind(of: error) == .wrongContentType && error?.text.includes("\"id\": 1") == true)
        }
    }
}
