import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Runs the commands of `docs/recipes.md` as they are written, against imitations of each service.
struct RecipeTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    /// The shell blocks under `heading`.
    private func blocks(_ heading: String) throws -> [String] {
        let manual = URL(filePath: #filePath).appending(path: "../../../docs/recipes.md").standardized.path
        let section = try TextFile.lines(of: File(manual, .read)).drop { $0 != "### " + heading }.dropFirst().prefix {
            !$0.hasPrefix("##")
        }
        return section.split(separator: "```sh", omittingEmptySubsequences: false).dropFirst().map {
            $0.prefix { $0 != "```" }.joined(separator: "\n")
        }
    }

    /// Starts the first command under `heading`, with `origin` in the place of the service's.
    private func start(_ heading: String, at origin: String, adding flags: String = "") throws -> Child {
        var words = try blocks(heading).first?.pieces(between: " ") ?? []
        try #require(words.count > 2 && words[0] == "runnel", "The manual has no command under \(heading).")
        let address = words[2].filter { $0 != "'" }
        let target = Target(address.includes("://") ? address : "http://" + address)
        words[2] = (origin + target.path + (target.query.map { "?" + $0 } ?? "")).quotedForShell
        return try shell.start(script: "export KEY=k SESSION=s && \(words.joined(separator: " ")) \(flags)")
    }

    private func run(_ heading: String, against server: LoopbackServer, adding flags: String = "") async throws
        -> Child.Result
    {
        try await start(heading, at: server.url(""), adding: flags).finish()
    }

    /// Saves the second block under `heading` as a program.
    private func install(_ name: String, from heading: String) async throws {
        try shell.scratch.write(name, #require(blocks(heading).dropFirst().first) + "\n")
        try await shell.run(script: "chmod +x \(name)")
    }

    private static func event(_ json: String, type: String? = nil) -> String {
        (type.map { "event: \($0)\n" } ?? "") + "data: \(json)\n\n"
    }

    /// The answer is printed if it is whole, and fails if it is empty, stops before `ending`, or has `error` there.
    private func checkAnswer(_ heading: String, path: String, start: String, ending: String, error: String)
        async throws -> RecordedRequest
    {
        let server = try LoopbackServer(
            .events([start, ending]), .events([start]), .events([start, error]), .events([]))
        #expect(try await run(heading, against: server).prints("The moon.\n"))
        #expect(try await run(heading, against: server).code == 18)
        #expect(try await run(heading, against: server).fails(22, saying: "overloaded"))
        #expect(try await run(heading, against: server).code == 18)
        let request = try #require(server.requests.first)
        #expect(request.method == .post && request.target.hasSuffix(path))
        #expect((try? JSONDecoder().decode([String: Anything].self, from: request.body)) != nil)
        return request
    }

    private struct Anything: Decodable {
        init(from decoder: any Decoder) {}
    }

    @Test func openAI() async throws {
        let heading = "OpenAI-style chat"
        func chunk(_ delta: String, finish: String = "null") -> String {
            Self.event(
                #"{"object":"chat.completion.chunk","choices":[{"delta":\#(delta),"finish_reason":\#(finish)}]}"#)
        }
        let request = try await checkAnswer(
            heading, path: "/v1/chat/completions",
            start: chunk(#"{"role":"assistant","content":null}"#) + chunk(#"{"content":"The moon"}"#),
            ending: chunk(#"{"content":"."}"#) + chunk("{}", finish: "\"stop\"") + Self.event("[DONE]"),
            error: Self.event(#"{"error":{"message":"overloaded","code":503}}"#) + Self.event("[DONE]"))
        #expect(request.text.includes(#""stream": true"#))
    }

    @Test func anthropic() async throws {
        func text(_ text: String) -> String {
            Self.event(
                #"{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"\#(text)"}}"#,
                type: "content_block_delta")
        }
        let request = try await checkAnswer(
            "Anthropic", path: "/v1/messages",
            start: Self.event(#"{"type":"message_start","message":{"content":[]}}"#, type: "message_start")
                + Self.event(#"{"type":"ping"}"#, type: "ping") + text("The moon"),
            ending: text(".") + Self.event(#"{"type":"message_stop"}"#, type: "message_stop"),
            error: Self.event(#"{"type":"error","error":{"message":"overloaded"}}"#, type: "error"))
        #expect(request.headers["x-api-key"] == "k" && request.headers["anthropic-version"] != nil)
    }

    @Test func ollama() async throws {
        _ = try await checkAnswer(
            "Ollama", path: "/api/chat", start: #"{"model":"m","message":{"content":"The moon."},"done":false}"# + "\n",
            ending: #"{"model":"m","message":{"content":""},"done":true,"done_reason":"stop"}"# + "\n",
            error: #"{"error":"overloaded"}"# + "\n")
    }

    @Test func gemini() async throws {
        let request = try await checkAnswer(
            "Gemini", path: ":streamGenerateContent?alt=sse",
            start: Self.event(#"{"candidates":[{"content":{"parts":[{"text":"The "},{"text":"moon"}]}}]}"#),
            ending: Self.event(#"{"candidates":[{"content":{"parts":[{"text":"."}]},"finishReason":"STOP"}]}"#),
            error: "{\n  \"error\": {\n    \"code\": 503,\n    \"message\": \"overloaded\"\n  }\n}\n")
        #expect(request.headers["x-goog-api-key"] == "k")
    }

    @Test(.enabled(if: Installed.has("jq"), "jq is not installed"))
    func toolCall() async throws {
        let pieces = [
            #""id":"c1","function":{"name":"tide","arguments":"{\"port\":"}"#,
            #""function":{"arguments":"\"Brest\"}"}"#,
        ]
        let server = try LoopbackServer(
            .events(
                pieces.map { Self.event(#"{"choices":[{"delta":{"tool_calls":[{"index":0,\#($0)}]}}]}"#) } + [
                    Self.event("[DONE]")
                ]))
        #expect(try await run("A tool call", against: server).prints(#"["tide",{"port":"Brest"}]"# + "\n"))
    }

    @Test(.enabled(if: Installed.has("jq", "openssl"), "jq and openssl are not both installed"))
    func login() async throws {
        let heard = Locked<[String]>([])
        let server = try LoopbackServer { request in
            .webSocket(for: request) { peer in
                for answer in [#"{"event":"ready"}"#, #"{"ping":7}"#, #"{"seq":\#(request.index + 1)}"#] {
                    let text = try peer.receive()?.data.text ?? ""
                    heard.withLock { $0.append(text.filter { $0 != " " }) }
                    try peer.send(.text(answer))
                }
                if request.index == 1 { try peer.close() }
            }
        }
        try await install("login", from: "A feed with a login")
        #expect(try await run("A feed with a login", against: server, adding: "--retry-delay 1ms -s").prints(""))
        #expect(try shell.scratch.text("trades.log") == "{\"seq\":1}\n{\"seq\":2}\n")
        try #require(heard.current.count == 6)
        #expect(heard.current[3].hasPrefix(#"{"login":{"time":"#) && heard.current[3].cut(at: "s").after?.count == 78)
        #expect(heard.current[4...] == [#"{"subscribe":"trades","since":1}"#, #"{"pong":7}"#])
    }

    @Test(.enabled(if: Installed.hasPythonServers, "RUNNEL_PYTHON is not set"))
    func graphQL() async throws {
        let program = """
            import sys, typing, strawberry
            from aiohttp import web
            from strawberry.aiohttp.views import GraphQLView

            @strawberry.type
            class Trade:
                seq: int
                price: float

            @strawberry.type
            class Query:
                up: bool = True

            @strawberry.type
            class Subscription:
                @strawberry.subscription
                async def trade(self, since: typing.Optional[int] = None) -> typing.AsyncGenerator[Trade, None]:
                    for seq in range((since or 0) + 1, (since or 0) + 3):
                        yield Trade(seq=seq, price=1.5)

            app = web.Application()
            app.router.add_route("*", "/graphql", GraphQLView(schema=strawberry.Schema(Query, subscription=Subscription)))
            web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=lambda _: open("ready", "w").close())
            """
        let (child, ports): (Child, [Int]) = try await startServer(
            ports: 1, isReady: { shell.scratch.files.contains("ready") }
        ) {
            try shell.start(script: "exec \"$RUNNEL_PYTHON\" -c \"$@\"", [program, "\($0[0])"])
        }
        for _ in 0..<2 {
            let result = try await start("A GraphQL subscription", at: "ws://127.0.0.1:\(ports[0])").finish()
            #expect(result.code == 0, "\(result.errors)")
        }
        let log = try shell.scratch.text("trades.log").filter { $0 != " " }
        #expect(log == (1...4).map { #"{"seq":\#($0),"price":1.5}"# + "\n" }.joined() && !child.hasEnded)
    }

    @Test(.enabled(if: Installed.has("jq", "sqlite3"), "jq and sqlite3 are not both installed"))
    func sqlite() async throws {
        let heading = "A feed into SQLite"
        let events = (1...1500).map {
            "id: \($0)\n" + Self.event(#"{"seq":\#($0),"price":\#($0 == 1400 ? 0 : 2),"size":3}"#)
        }
        let gate = Gate()
        let server = try LoopbackServer(.events([events.joined()]).fault(.wait(gate), at: .end), .text(status: 204))
        try await install("load", from: heading)
        let check = try #require(blocks(heading).last)
        let feed = try start(heading, at: server.url(""), adding: "--retry-delay 1ms")
        try await waitUntil("all is dealt with", timeout: .seconds(120)) {
            (try? shell.scratch.text("status.json"))?.includes(#""handled":1499"#) == true || feed.hasEnded
        }
        #expect(try await shell.run(script: check).code == 0)
        gate.open()
        #expect(try await feed.finish().code == 0)
        #expect(try await shell.run(script: check).code == 1)
        #expect(
            try await shell.run(script: "sqlite3 trades.db 'SELECT count(*), sum(total) FROM trades'").prints(
                "1499|8994.0\n"))
        #expect(try JSONDecoder().decode(DeadLetter.self, from: shell.scratch.data("bad.jsonl")).position == "1400")
    }

    @Test func mcp() async throws {
        let result = #"{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"tides"},{"name":"moon"}]}}"#
        let progress = Self.event(#"{"jsonrpc":"2.0","method":"notifications/progress"}"#)
        let json: Headers = [.contentType: "application/json"]
        let server = try LoopbackServer(
            .text(result, headers: json), .events([progress, Self.event(result)]).fault(.stall, at: .end),
            .events([progress]), .text(#"{"jsonrpc":"2.0","id":2,"error":{"message":"no tools"}}"#, headers: json))
        for _ in 0..<2 { #expect(try await run("MCP", against: server).prints("tides\nmoon\n")) }
        #expect(try await run("MCP", against: server).code == 18)
        #expect(try await run("MCP", against: server).fails(22, saying: "no tools"))
        #expect(server.requests.first?.headers["Mcp-Session-Id"] == "s")
    }

    @Test func kubernetes() async throws {
        func change(_ type: String, _ version: Int) -> String {
            #"{"type":"\#(type)","object":{"metadata":{"name":"web","resourceVersion":"\#(version)"}}}"# + "\n"
        }
        let gone = #"{"type":"ERROR","object":{"kind":"Status","metadata":{},"message":"too old","code":410}}"#
        let server = try LoopbackServer(
            .events([change("ADDED", 4), change("BOOKMARK", 9)]), .events([change("DELETED", 12), gone + "\n"]))
        let result = try await run("A Kubernetes watch", against: server, adding: "--retry-delay 1ms")
        #expect(result.fails(22, saying: "too old") && result.output.text == "ADDED\tweb\nDELETED\tweb\n")
        #expect(server.requests.last?.target.hasSuffix("&resourceVersion=9") == true)
    }

    @Test func firehose() async throws {
        let posts = (0..<3).map {
            #"{"time_us":179000000012345678\#($0),"kind":"commit","commit":{"operation":"create"}}"#
        }
        let server = try LoopbackServer { request in
            let messages =
                request.index == 0 ? [#"{"time_us":1,"kind":"identity"}"#, posts[0], posts[1]] : Array(posts[1...])
            return MessageCommandKind.ws.reply(to: request, messages, ending: request.index == 0 ? .cut : nil)
        }
        #expect(try await run("A WebSocket firehose", against: server, adding: "--retry-delay 1ms -s").prints(""))
        #expect(try shell.scratch.text("posts.log") == posts.map { $0 + "\n" }.joined())
        #expect(server.requests.last?.target.hasSuffix("&cursor=1790000000123456781") == true)
    }

    /// ntfy greets each connection with the present time, and then sends its cache from `since` on.
    @Test func ntfy() async throws {
        let start = 1_700_000_000
        let server = try LoopbackServer { request in
            let now = start + 10 * request.index
            // The first 2,000 are from before the first run, and two more are published with each connection.
            let times = (0..<2000).map { _ in start - 60 } + (0...request.index).flatMap { [start + $0, start + $0] }
            let alerts = times.enumerated().filter { $0.element >= request.since ?? now }.map {
                #"{"id":"m\#($0)","time":\#($1),"event":"message","priority":4,"message":"\#($0 - 2000)"}"#
            }
            return MessageCommandKind.lines.reply(
                to: request, [#"{"id":"o\#(now)","time":\#(now),"event":"open"}"#] + alerts)
        }
        try await shell.run(script: "printf '#!/bin/sh\\ncat\\n' >page-me && chmod +x page-me")
        #expect(try await run("ntfy", against: server, adding: "--retry-delay 1ms --count 3").prints("0\n1\n2\n"))
        #expect(try await run("ntfy", against: server, adding: "--count 3").prints("3\n4\n5\n"))
    }
}
