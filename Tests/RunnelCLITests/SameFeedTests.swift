import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// The library and the command are given the same seeded feeds, and must deliver the same and agree on success.
struct SameFeedTests {
    private struct Item: Decodable {
        let at: Int?
        let n: Int?
    }

    private let shell: Shell

    init() throws { shell = try Shell() }

    /// What each connection brings, whatever it asks for: greetings, replays, shared times, twins and other text.
    private func connections(seed: Int) -> [[String]] {
        var random = SeededRandom(seed: seed)
        let hasPositions = random.number(0...7) > 0
        var time = random.pick([100, 1_700_000_000])
        let messages = (0..<120).map { number in
            time += random.number(0...1)
            let at = hasPositions && random.number(0...9) > 0 ? "\(time)" : "null"
            return random.pick([#"{"at":\#(at),"n":\#(number)}"#, #"{"at":\#(at),"n":0}"#, #"{"at":\#(at)}"#, "ping"])
        }
        let ending = random.pick([["END"], ["END"], [], [#"{"error":"busy"}"#, "END"]])
        return (1...6).map { connection in
            let greeting = hasPositions && random.number(0...1) == 0 ? [#"{"at":\#(time + connection)}"#] : []
            let start = max(0, (connection - 1) * 20 - random.number(0...30))
            return greeting + messages[start..<connection * 20] + (connection == 6 ? ending : [])
        }
    }

    private func server(_ connections: [[String]], _ command: MessageCommandKind) throws -> LoopbackServer {
        try LoopbackServer { request in
            guard request.index < connections.count else { return .text(status: 404) }
            return command.reply(to: request, connections[request.index], ending: .cut)
        }
    }

    private func items(from server: LoopbackServer, _ command: MessageCommandKind) -> Feed<Item> {
        var options = StreamOptions(until: [.data("END")])
        options.retry.backoff = RetryPolicy.quick(0).backoff
        options.checksErrors = command != .ws
        @Sendable func item(_ text: String) -> Item? { try? JSONDecoder().decode(Item.self, from: Data(text)) }
        let api = server.client()
        return switch command {
        case .sse: api.events(for: .get("/"), options: options).decoding { item($0.data) }
        case .lines: api.lines(for: .get("/"), options: options).decoding { item($0) }
        case .ws:
            api.messages(for: .get("/"), options: options).decoding { try? $0.decode(as: Item.self, coding: .standard) }
        }
    }

    @Test(arguments: MessageCommandKind.allCases, 0..<8)
    func aResumedFeedIsTheSame(command: MessageCommandKind, seed: Int) async throws {
        let (one, other) = (try server(connections(seed: seed), command), try server(connections(seed: seed), command))
        let cursor = FeedCursor<Item>(parameter: "since") { $0.at.map(String.init) }
        let (numbers, error) = await items(from: one, command).resuming(with: cursor).transformed { item, _ in item.n }
            .outcome()
        let flags =
            "--cursor .at --cursor-param since --select .n --until END --retry-delay 1ms"
            + (command == .ws ? "" : " --check-errors")
        let result = try await shell.start([command.rawValue, other.url("/")] + flags.pieces(between: " ")).finish()
        #expect(!numbers.isEmpty && result.output.text == numbers.map { "\($0)\n" }.joined())
        #expect((result.code == 0) == (error == nil), "\(result.errors)")
        #expect(one.requests.map(\.target) == other.requests.map(\.target))
    }

    @Test(arguments: 0..<16)
    func anAnswerIsTheSame(seed: Int) async throws {
        var random = SeededRandom(seed: seed)
        let reason = random.pick(["null", "\"stop\"", "\"stop\"", "\"length\"", "\"abort\""])
        let messages = [#"{"choices":[{"delta":{"content":"a"}}]}"#, #"{"choices":[{"finish_reason":\#(reason)}]}"#]
        let json = random.pick(["{}", #"{"max_tokens":1}"#])
        let sent = messages + random.pick([[], ["[DONE]"]])
        let server = try LoopbackServer { MessageCommandKind.sse.reply(to: $0, sent) }
        let (events, error) = await server.client().events(for: .post("/", body: .text(json))).outcome()
        let result = try await shell.run("sse", server.url("/"), "--json", json, "--select", ".")
        #expect(result.output.text == events.map { $0.data + "\n" }.joined() && (result.code == 0) == (error == nil))
    }
}
