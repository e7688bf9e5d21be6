import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct ResumingTests {
    private struct Alert: Decodable {
        let id: String?
        let text: String
    }

    private struct Refusal: Error {}

    private static let since: FeedCursor<Alert> = FeedCursor(parameter: "since") { $0.id }

    private let scratch: Scratch
    private var options: StreamOptions = StreamOptions()

    init() throws {
        scratch = try Scratch()
        options.retry.backoff = RetryPolicy.quick(0).backoff
    }

    private static func line(_ id: String?, _ text: String) -> String {
        "{\"id\":\(id.map { "\"\($0)\"" } ?? "null"),\"text\":\"\(text)\"}\n"
    }

    /// A server that sends one of `bodies` on each connection, and then says 204.
    private func inTurn(_ bodies: String...) throws -> LoopbackServer {
        try LoopbackServer { $0.index < bodies.count ? .events([bodies[$0.index]]) : .text(status: 204) }
    }

    private func alerts(_ server: LoopbackServer, _ target: String = "/") -> Feed<Alert> {
        server.client().lines(for: .get(target), options: options).decoding(Alert.self)
    }

    @Test func thePositionReplacesItsParameterAndNothingElse() async throws {
        let server = try inTurn(Self.line("a+b &é", "1") + "\n" + Self.line(nil, "2"), Self.line("c", "3"))
        let feed = alerts(server, "/?x=%2C+&si%6Ece=all&not_since=1&since&flag").resuming(with: Self.since)
        #expect(try await feed.all().map(\.text) == ["1", "2", "3"])
        #expect(
            server.requests.map(\.target) == [
                "/?x=%2C+&si%6Ece=all&not_since=1&since&flag", "/?x=%2C+&since=a%2Bb%20%26%C3%A9&not_since=1&flag",
                "/?x=%2C+&since=c&not_since=1&flag",
            ])
    }

    @Test func aClosureMayMakeAnyRequest() async throws {
        let server = try inTurn(Self.line("7", "a"))
        let cursor = FeedCursor<Alert>(position: \.id) { first, id in .get("/after/\(id)", headers: first.headers) }
        #expect(try await alerts(server).resuming(with: cursor).all().count == 1)
        #expect(server.requests.map(\.target) == ["/", "/after/7"])
    }

    @Test func thePositionMovesOnlyAfterTheBody() async throws {
        let all = (1...4).map { Self.line("\($0)", "\($0)") }.joined()
        let server = try inTurn(all, all, all)
        let position = try StreamPosition(path: scratch["state"], output: scratch["log"])
        let feed = alerts(server).resuming(with: Self.since, savingTo: position)
        var seen: [String] = []
        let error = await thrown {
            for try await alert in feed {
                seen.append("\(position.lastEventID)<\(alert.text)")
                if alert.text == "2" { throw Refusal() }
            }
        }
        #expect(error is Refusal && seen == ["<1", "1<2"] && position.lastEventID == "1")
        for try await alert in feed {
            try position.markHandled(appending: Data(alert.text))
            break
        }
        #expect(try position.lastEventID == "2" && scratch.text("log") == "2")
        #expect(try await feed.all().map(\.text) == ["3", "4"] && position.lastEventID == "4")
        #expect(server.requests.map(\.target) == ["/", "/?since=1", "/?since=2", "/?since=4"])
    }

    @Test func theLastElementOfAFiniteFeedIsHandledToo() async throws {
        let server = try inTurn("id: 1\ndata: a\n\nid: 2\n\n", "id: 3\ndata: b\n\nid: 4\ndata: END\n\n")
        let position = try StreamPosition(path: scratch["state"])
        let api = server.client()
        for (markers, last) in [([], "2"), ([EndMarker.data("END")], "4")] {
            let feed = api.events(for: .get("/"), options: StreamOptions(until: markers, reconnects: false))
            #expect(try await feed.resuming(savingTo: position).all().count == 1 && position.lastEventID == last)
        }
        #expect(server.requests.map { $0.headers[.lastEventID] } == [nil, "2"])
    }

    /// Each word is an event: its data, and after a colon its ID.
    @Test(arguments: [
        ("a:1 b:2", "b:2 c:3", "a b c"), ("a:1 b", "b c", "a b c"), ("a:1 b", "b c b b", "a b c b b"),
        ("a:1 b", "b b", "a b b"), ("a:1", "b:2 a:1", "a b a"), ("a:1", "b:1", "a b"), ("a:1", "a:2", "a a"),
        ("a", "a", "a a"), ("a b:1", "a", "a b a"), ("hi a:1 b", "hi a:1 b c:2", "hi a b hi c"),
        ("a:1", "skip:9 a:1 b:2", "a b"), ("a:1 b", "skip b", "a b b"),
    ])
    func onlyAReplayIsDropped(first: String, second: String, delivered: String) async throws {
        func body(_ words: String) -> String {
            words.pieces(between: " ").map { $0.cut(at: ":") }
                .map { "\($0.after.map { "id: \($0)\n" } ?? "")data: \($0.before)\n\n" }.joined()
        }
        let server = try inTurn(body(first), body(second))
        let feed = server.client().events(for: .get("/"), options: options).decoding {
            $0.data == "skip" ? nil : $0.data
        }
        #expect(try await feed.resuming().all().joined(separator: " ") == delivered)
    }

    @Test func aReplayedMarkerEndsOnlyAConnectionWithNothingNew() async throws {
        let first = "id: 1\ndata: a\n\nid: 2\ndata: END\n\n"
        let server = try inTurn(first, first, first + "id: 3\ndata: b\n\nid: 4\ndata: END\n\nid: 5\ndata: c\n\n")
        let position = try StreamPosition(path: scratch["state"])
        let feed = server.client().events(for: .get("/"), options: StreamOptions(until: [.data("END")]))
        for expected in [["a"], [], ["b"]] {
            #expect(try await feed.checkingErrors().resuming(savingTo: position).all().map(\.data) == expected)
        }
        #expect(server.requests.map { $0.headers[.lastEventID] } == [nil, "2", "2"] && position.lastEventID == "4")
    }

    @Test func aFailedValueComesAgainThoughItIsTheFirstToShareItsPosition() async throws {
        let server = try inTurn(Self.line("1", "a") + Self.line("2", "b") + Self.line("2", "c"))
        let position = try StreamPosition(path: scratch["state"])
        let feed = alerts(server).resuming(with: Self.since, savingTo: position)
        for try await alert in feed where alert.text == "c" { break }
        #expect(try await feed.all().isEmpty && server.requests.last?.target == "/?since=1")
    }

    @Test func aLineThatACleanEndCutsIsFetchedAgain() async throws {
        let second = Self.line("2", "b")
        let server = try inTurn(Self.line("1", "a") + second.prefix(9), String(second.dropLast()))
        #expect(try await alerts(server).resuming(with: Self.since).all().map(\.text) == ["a", "b"])
    }

    @Test func aPositionThatNoRequestCanCarryIsPassedOver() async throws {
        let server = try inTurn(Self.line("1", "a") + Self.line(String(repeating: "9", count: 8193), "b"))
        _ = try await alerts(server).resuming(with: Self.since).all()
        #expect(server.requests.last?.target == "/?since=1")
    }

    @Test func replaysAreNoProgress() async throws {
        let server = try LoopbackServer(.events(["id: 1\ndata: a\n\n"]))
        let feed = server.client().events(for: .get("/"), options: StreamOptions(retry: .quick(2))).resuming()
        let (events, error) = await feed.outcome()
        #expect(events.count == 1 && error?.kind == .connectionLost && server.requests.count == 3)
    }

    @Test func aPromiseThatCannotBeKeptIsReportedOnce() async throws {
        let warnings = Locked<[String]>([])
        var cursor = Self.since
        cursor.onWarning = { sentence in warnings.withLock { $0.append(sentence) } }
        let position = try StreamPosition(path: scratch["state"])
        let server = try inTurn(Self.line(nil, "a"), Self.line("", "b"))
        for target in ["/one?key=1", "/one?key=2", "/two"] {
            _ = try await alerts(server, target).resuming(with: cursor, savingTo: position).all()
        }
        try #require(warnings.current.count == 2)
        #expect(warnings.current[0].includes("No message has had a position"))
        #expect(warnings.current[1].includes(server.url("/one,")) && warnings.current[1].includes(server.url("/two")))
    }

    @Test func aWebSocketIsFollowedTheSameWay() async throws {
        let server = try LoopbackServer { request in
            .webSocket(for: request) { peer in
                _ = try peer.receive()
                let start = request.target.cut(at: "&").after?.cut(at: "=").after.flatMap { Int($0) } ?? 1
                try peer.send(.text("welcome \(request.index)"))
                for id in start...start + 2 { try peer.send(.text(Self.line("\(id)", "\(id)"))) }
                if start > 3 { try peer.close() }
            }
        }
        var options = WebSocketOptions()
        options.retry.backoff = RetryPolicy.quick(0).backoff
        options.reconnectRequest = { .get("/?token=new&\($0.target.query ?? "")") }
        let position = try StreamPosition(path: scratch["state"])
        var seen: [String] = []
        try await server.client().followWebSocket(
            .get("/"), cursor: Self.since, savingTo: position, options: options,
            decoding: { try? $0.decode(as: Alert.self, coding: .standard) },
            onConnect: { try await $0.send("subscribe") },
            { seen.append("\(position.lastEventID)<\($0.text)") })
        #expect(seen == ["<1", "1<2", "2<3", "3<4", "4<5", "5<6", "6<7"] && position.lastEventID == "7")
        #expect(server.requests.map(\.target) == ["/", "/?token=new&since=3", "/?token=new&since=5"])
    }
}
