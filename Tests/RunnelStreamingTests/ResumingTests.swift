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
        #expect(error is Refusal && seen == ["1<1", "1<2"] && position.lastEventID == "1")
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
        ("a b:1", "b:1 a", "a b a"), ("a b:1", "a", "a b a"), ("hi a:1 b", "hi a:1 b c:2", "hi a b hi c"),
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

    @Test(arguments: [false, true])
    func aFeedWithoutPositionsFailsInsteadOfStartingAnew(reconnects: Bool) async throws {
        let server = try inTurn(Self.line(nil, "a") + Self.line("", "b"), Self.line("1", "c"))
        let feed = server.client().lines(for: .get("/"), options: StreamOptions(reconnects: reconnects))
        let (alerts, error) = await feed.decoding(Alert.self).resuming(with: Self.since).outcome()
        #expect(alerts.count == 2 && (error as? StreamError)?.kind == .noPosition && server.requests.count == 1)
    }

    @Test func aFirstMessageThatFailsIsSavedForTheNextRun() async throws {
        let server = try inTurn("event: job\nid: 1\ndata: a\n\n", "id: 2\ndata: b\n\n")
        var seen: [ServerSentEvent] = []
        for isFailing in [true, true, false] {
            let position = try StreamPosition(path: scratch["state"])
            for try await event in server.client().events(for: .get("/"), options: options).resuming(savingTo: position)
            {
                seen.append(event)
                if isFailing { break }
            }
            try position.close()
        }
        #expect(
            seen == Array(repeating: .init(type: "job", data: "a", id: "1"), count: 3) + [.init(data: "b", id: "2")])
        #expect(server.requests.map { $0.headers[.lastEventID] } == [nil, "1", "2"])
    }

    @Test(arguments: ["a\u{1}b", String(repeating: "9", count: 8193)], [false, true])
    func anIDThatNoHeaderCanCarryIsPassedOver(id: String, resumes: Bool) async throws {
        let server = try inTurn("id: 1\ndata: a\n\nid: \(id)\ndata: b\n\n", "id: \(id)\n\n")
        let feed = server.client().events(for: .get("/"), options: options)
        #expect(try await (resumes ? feed.resuming() : feed).all().map(\.data) == ["a", "b"])
        #expect(server.requests.map { $0.headers[.lastEventID] } == [nil, "1", "1"])
    }

    @Test func aBacklogBehindAGreetingMovesAnUnsavedPositionToo() async throws {
        let server = try inTurn(
            "id: 1\ndata: a\n\n", "id: 3\nevent: hello\ndata: 0\n\nid: 2\ndata: b\n\nid: 3\ndata: c\n\n")
        let feed = server.client().events(for: .get("/"), options: options).decoding {
            $0.type == "hello" ? nil : $0.data
        }
        #expect(try await feed.all() == ["a", "b", "c"] && server.requests.last?.headers[.lastEventID] == "3")
    }

    @Test func anAnswerThatHasBegunIsNotAskedForAgain() async throws {
        let server = try LoopbackServer(.events([#"data: {"choices":[{"text":"a"}]}"# + "\n\n"]).fault(.cut, at: .end))
        let feed = server.client().events(for: .post("/"), options: StreamOptions(reconnects: true, retry: .quick(3)))
        #expect(await feed.outcome().error?.kind == .connectionLost && server.requests.count == 1)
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
        var session = SocketSession(opening: [.text("subscribe")])
        session.options.reconnectRequest = { .get("/?token=new&\($0.target.query ?? "")") }
        let position = try StreamPosition(path: scratch["state"])
        let messages = server.client().messages(for: .get("/"), options: options, session: session)
        let alerts = messages.decoding { try? $0.decode(as: Alert.self, coding: .standard) }
        var seen: [String] = []
        for try await alert in alerts.resuming(with: Self.since, savingTo: position) {
            seen.append("\(position.lastEventID)<\(alert.text)")
        }
        #expect(seen == ["1<1", "1<2", "2<3", "3<4", "4<5", "5<6", "6<7"] && position.lastEventID == "7")
        #expect(server.requests.map(\.target) == ["/", "/?token=new&since=3", "/?token=new&since=5"])
    }
}
