import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct ReconnectionTests {
    private static func cut(_ text: String) -> Reply { .events([text]).fault(.cut, at: .end) }

    /// Reads a feed to its end, skipping each wait, and returns the waits too.
    private func follow(
        _ server: LoopbackServer, _ request: Request = .get("/"), _ adjust: (inout StreamOptions) -> Void = { _ in }
    ) async -> (data: [String], waits: [Duration], error: (any Error)?) {
        let clock = ManualClock()
        let waits: Locked<[Duration]> = Locked([])
        var options = StreamOptions { state in
            guard case .waiting(let delay, _) = state else { return }
            waits.withLock { $0.append(delay) }
            Task { try await clock.advanceToNextWake() }
        }
        options.retry.backoff.jitter = { 0 }
        adjust(&options)
        let (events, error): ([ServerSentEvent], (any Error)?) = await server.client(clock: clock).events(
            for: request, options: options
        ).outcome()
        return (events.map(\.data), waits.current, error)
    }

    @Test func carriesOnFromTheLastWholeEvent() async throws {
        let server = try LoopbackServer(
            Self.cut("id: 1\ndata: a\n\nid: 2\ndata: b"), .events(["data: b\n\nid: 3\n\n"]),
            .events(["id\ndata: c\n\n"]), .text(status: 204))
        let (data, _, error): ([String], [Duration], (any Error)?) = await follow(
            server, .get("/", headers: [.lastEventID: "0"]))
        #expect(data == ["a", "b", "c"] && error == nil)
        #expect(server.requests.map { $0.headers[.lastEventID] } == ["0", "1", "3", nil])
        #expect(server.requests[0].headers[.accept] == "text/event-stream")
    }

    @Test func waitsGrowUntilAnEventResetsThem() async throws {
        let busy: Reply = .text(status: 503)
        let server = try LoopbackServer(
            Self.cut("data: a\n\n"), busy, busy, Self.cut(": nothing\n"), Self.cut("data: b\n\n"), .text(status: 404))
        let (data, waits, error): ([String], [Duration], (any Error)?) = await follow(server)
        #expect(data == ["a", "b"] && error?.server?.status == 404)
        #expect(waits == [1, 1, 2, 4, 1].map { .seconds($0) })
    }

    @Test func theServersWaitsComeFirstButCannotSpin() async throws {
        let server = try LoopbackServer(
            .events(["retry: 0\ndata: a\n\n"]), .events([]), .events([]),
            .text(status: 429, headers: [.retryAfter: "7"]),
            .text(status: 503, headers: [.retryAfter: "86400"]))
        let (_, waits, error): ([String], [Duration], (any Error)?) = await follow(server)
        #expect(waits.map { Int(($0.inSeconds * 1000).rounded()) } == [0, 100, 200, 7000])
        #expect(error?.text.includes("24 h") == true)
    }

    @Test func brokenChunksAreALostConnection() async throws {
        let broken: Reply = .raw(Data("HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n9\r\ndata: a\n\n\r\nzz\r\n"))
        let (data, _, error): ([String], [Duration], (any Error)?) = await follow(
            try LoopbackServer(broken, .text(status: 204)))
        #expect(data == ["a"] && error == nil)
    }

    @Test func aFirstFailureIsFinalUnlessAPolicyIsGiven() async throws {
        let server = try LoopbackServer(.text(status: 503))
        #expect(await follow(server).error?.server?.status == 503 && server.requests.count == 1)
        #expect(
            await follow(server) { $0.retry = RetryPolicy(limit: 2) }.waits.count == 2 && server.requests.count == 4)
    }

    @Test func aLimitCountsOnlyConnectionsThatBringNothing() async throws {
        let server = try LoopbackServer { .events($0.index < 5 ? ["data: x\n\n"] : []) }
        let (data, _, error): ([String], [Duration], (any Error)?) = await follow(server) {
            $0.retry = RetryPolicy(limit: 2)
        }
        #expect(data.count == 5 && server.requests.count == 7 && error?.kind == .connectionLost)
    }

    @Test func aPostIsRepeatedOnlyOnRequest() async throws {
        let server = try LoopbackServer(
            Self.cut("data: a\n\n"), Self.cut("data: b\n\n"), .events(["event: error\ndata: full\n\n"]))
        let request: Request = .post("/", body: .text("q"))
        #expect(await follow(server, request) { $0.retry = RetryPolicy() }.error?.kind == .connectionLost)
        let (data, _, error): ([String], [Duration], (any Error)?) = await follow(server, request) {
            $0.reconnects = true
        }
        #expect(
            data == ["b"] && (error as? StreamError)?.event?.data == "full"
                && server.requests.map(\.text) == ["q", "q", "q"])
    }

    @Test func endMarkersTellCompleteFromCut() async throws {
        func outcome(_ text: String, _ marker: EndMarker) async throws -> (
            data: [String], waits: [Duration], error: (any Error)?
        ) {
            await follow(try LoopbackServer(.events([text]))) {
                $0.endMarkers = [marker]
                $0.reconnects = false
            }
        }
        #expect(try await outcome("data: a\n\ndata: END\n\ndata: late\n\n", .data("END")).data == ["a"])
        #expect(try await outcome("event: done\ndata:\n\n", .event("done")).error == nil)
        #expect(try await (outcome("data: a\n\n", .data("END")).error as? StreamError)?.kind == .missingEndMarker)
        #expect(try await outcome("data: a\n\n", .data("END", isRequired: false)).error == nil)
        #expect(try await outcome("data: a\n", .data("END", isRequired: false)).error?.kind == .connectionLost)
    }

    @Test func aWrongContentTypeIsFinal() async throws {
        let server = try LoopbackServer(
            .text("data: a\n\n"), .text("<p>", headers: [.contentType: "text/html"]))
        let (data, _, error): ([String], [Duration], (any Error)?) = await follow(server)
        #expect(
            data == ["a"] && (error as? StreamError)?.kind == .wrongContentType
                && error?.text.includes("text/html") == true)
    }

    @Test func silenceReconnects() async throws {
        let clock = ManualClock()
        let server = try LoopbackServer(
            .events(["data: a\n\n"]).fault(.stall, at: .end), .events(["data: b\n\n"]))
        var client = server.client(clock: clock)
        client.transport = CurlTransport.isolated(clock: clock)
        var events = client.events(for: .get("/")).makeAsyncIterator()
        #expect(try await events.next()?.data == "a")
        Task {
            try await waitUntil("the second connection") {
                if server.requests.count < 2 { clock.advance(by: .seconds(10)) }
                return server.requests.count >= 2
            }
        }
        #expect(try await events.next()?.data == "b" && clock.now.offset >= .seconds(300))
    }

    @Test func theTotalLimitSpansReconnections() async throws {
        let server = try LoopbackServer(.events(["retry: 4000\ndata: a\n\n"]))
        let (data, _, error): ([String], [Duration], (any Error)?) = await follow(
            server, Request("/", options: RequestOptions(totalTimeout: .seconds(10))))
        #expect(data.count == 3 && error?.kind == .timeout)
    }

    @Test func leavingClosesAndStatesAreReported() async throws {
        let server = try LoopbackServer(
            Self.cut("retry: 0\ndata: a\n\n"), .events(["data: b\n\n"]).fault(.stall, at: .end))
        let states: Locked<[String]> = Locked([])
        let options = StreamOptions { state in
            states.withLock { $0.append("\(state)".cut(at: "(").before) }
        }
        let feed = server.client().events(for: .get("/"), options: options)
        for try await event in feed where event.data == "b" { break }
        try await server.waitForClosedConnections()
        #expect(states.current == ["connecting", "open", "waiting", "connecting", "open", "closed"])
    }

    @Test func cancellingDuringAWaitThrows() async throws {
        let clock = ManualClock()
        let server = try LoopbackServer(.events([]))
        let task = Task {
            await server.client(clock: clock).events(for: .get("/")).outcome().error
        }
        try await waitUntil("it waits") { !clock.pendingSleeps.isEmpty }
        task.cancel()
        #expect(await task.value is CancellationError)
    }

    @Test func linesDropACutLineAndKeepAnUnendedOne() async throws {
        let server = try LoopbackServer(Self.cut("a\n\nhal"), .events(["a\nlast"]))
        let feed = server.client().lines(for: .get("/"))
        let (lines, error): ([String], (any Error)?) = await feed.outcome()
        #expect(lines == ["a", ""] && error?.kind == .connectionLost)
        #expect(try await feed.all() == ["a", "last"])
    }
}
