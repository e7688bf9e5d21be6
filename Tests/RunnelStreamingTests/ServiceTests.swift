import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Batches, dead letters, staleness and the status of a feed.
struct ServiceTests {
    private struct Trade: Decodable {
        let seq: Int
    }

    private struct Refusal: Error {}

    private struct Hiccup: TransientError {}

    private static let cursor: FeedCursor<Trade> = FeedCursor(parameter: "since") { "\($0.seq)" }

    private let scratch: Scratch
    private let monitor = FeedMonitor()
    private var options = StreamOptions()

    init() throws {
        scratch = try Scratch()
        options.retry.backoff = RetryPolicy.quick(0).backoff
        options.monitor = monitor
    }

    private static func lines(_ numbers: some Sequence<Int>) -> String { numbers.map { "{\"seq\":\($0)}\n" }.joined() }

    /// Sends what follows `since` up to `last`, and then says 204.
    private func server(upTo last: Int) throws -> LoopbackServer {
        try LoopbackServer { request in
            let since = Int(request.target.cut(at: "=").after ?? "") ?? 0
            return since < last ? .events([Self.lines(since + 1...last)]) : .text(status: 204)
        }
    }

    private func trades(_ server: LoopbackServer, clock: any Clock<Duration> = ContinuousClock()) -> Feed<Trade> {
        server.client(clock: clock).lines(for: .get("/"), options: options).decoding(Trade.self)
    }

    private func batches(of size: Int, retries: Int = 0) -> BatchOptions {
        var batches = BatchOptions(size: size, wait: .seconds(3600), retries: retries)
        batches.backoff = options.retry.backoff
        return batches
    }

    @Test func theLastBatchMayBePartial() async throws {
        var seen: [[Int]] = []
        let server = try server(upTo: 5)
        try await trades(server).process(in: batches(of: 2)) { seen.append($0.map(\.seq)) }
        #expect(seen == [[1, 2], [3, 4], [5]] && monitor.status.tally.handled == 5 && server.requests.count == 1)
    }

    @Test func aBatchWaitsOnlySoLong() async throws {
        let clock = ManualClock()
        let server = try LoopbackServer(.events([Self.lines(1...3)]).fault(.stall, at: .end))
        let seen = Locked<[Int]>([])
        let feed = trades(server, clock: clock)
        let run = Task { try await feed.process(in: BatchOptions(size: 10)) { seen.replace(with: $0.map(\.seq)) } }
        defer { run.cancel() }
        try await waitUntil("the batch waits") {
            monitor.status.tally.pending == 3 && clock.pendingSleeps.contains(.seconds(1))
        }
        #expect(seen.current.isEmpty)
        clock.advance(by: .seconds(1))
        try await waitUntil("it is handled") { seen.current == [1, 2, 3] }
    }

    @Test func aBatchEndsBeforeSixteenMebibytes() async throws {
        var processing = ProcessingOptions()
        processing.batches = batches(of: 10)
        var counts: [Int] = []
        try await StubTransport(body: "7\n7\n7\n17\n1\n").client().lines(for: .get("/")).process(processing) {
            message, output in
            output += [UInt8](repeating: 0, count: (Int(String(utf8: message.data)) ?? 0) << 20)
            return Inspection(.wanted)
        } handle: {
            counts.append($0.count)
        }
        #expect(counts == [2, 1, 1, 1])
    }

    @Test(arguments: [1, 5])
    func aBatchThatFailsComesAgainInTheNextRun(failing: Int) async throws {
        let server = try server(upTo: 7)
        var seen: [Int] = []
        var calls = 0
        for isHealthy in [false, true] {
            let position = try StreamPosition(path: scratch["state"])
            let error = await thrown {
                try await trades(server).resuming(with: Self.cursor, savingTo: position).process(
                    in: batches(of: 3, retries: 2)
                ) {
                    guard isHealthy || !$0.contains(where: { $0.seq == failing }) else {
                        calls += 1
                        throw Refusal()
                    }
                    seen += $0.map(\.seq)
                }
            }
            #expect(isHealthy ? error == nil : error is Refusal)
            try position.close()
        }
        #expect(seen == Array(1...7) && calls == 3)
    }

    @Test func badMessagesAreSetAsideAndTheRestHandled() async throws {
        let server = try LoopbackServer(
            .events([Self.lines(1...4), "{\"seq\":\"x\"}\n", Self.lines(5...8)]), .text(status: 204))
        let file = try DeadLetterFile(path: scratch["bad"])
        var seen: [Int] = []
        try await trades(server).resuming(with: Self.cursor).process(in: batches(of: 100), onDeadLetter: file.append) {
            if $0.contains(where: { $0.seq == 3 }) { throw Refusal() }
            seen += $0.map(\.seq)
        }
        let letters = try scratch.data("bad").split(separator: .lineFeed).map {
            try JSONDecoder().decode(DeadLetter.self, from: $0)
        }
        #expect(seen == [1, 2, 4, 5, 6, 7, 8])
        #expect(letters.map(\.data.text) == [#"{"seq":"x"}"#, #"{"seq":3}"#])
        #expect(letters.map(\.position) == ["4", "3"])
        #expect(monitor.status.tally.deadLetters == 2 && monitor.status.tally.received == 9)
    }

    @Test func aLetterThatCannotBeKeptStopsTheFeedWithoutARepeat() async throws {
        let server = try server(upTo: 8)
        var seen: [Int] = []
        for isHealthy in [false, true] {
            let position = try StreamPosition(path: scratch["state"])
            let feed = trades(server).resuming(with: Self.cursor, savingTo: position)
            let error = await thrown {
                try await feed.process(in: batches(of: 8), onDeadLetter: { _ in throw Refusal() }) {
                    if !isHealthy, $0.contains(where: { $0.seq == 6 }) { throw Refusal() }
                    seen += $0.map(\.seq)
                }
            }
            #expect((error == nil) == isHealthy)
            try position.close()
        }
        #expect(seen == Array(1...8))
    }

    @Test func aHandlerThatAlwaysFailsIsBroken() async throws {
        let count = Locked(0)
        let server = try server(upTo: 50)
        let feed = trades(server)
        let error = await thrown {
            try await feed.process(in: batches(of: 7), onDeadLetter: { _ in count.withLock { $0 += 1 } }) { _ in
                throw Refusal()
            }
        }
        #expect((error as? StreamError)?.kind == .brokenHandler && count.current == 20 && server.requests.count == 1)
    }

    @Test(arguments: [true, false])
    func aConnectionWithOnlyHeartbeatsGoesStale(reconnects: Bool) async throws {
        let clock = ManualClock()
        let server = try LoopbackServer(
            .events(["data: a\n\n", ": beat\n"]).fault(.stall, at: .end), .text(status: 204))
        var options = options
        (options.staleAfter, options.reconnects) = (.seconds(7), reconnects)
        let feed = server.client(clock: clock).events(for: .get("/"), options: options)
        let run = Task { await feed.outcome().error }
        try await waitUntil("it waits for more") { monitor.status.tally.handled == 1 }
        try await waitUntil("it has ended") {
            if [.open, .waiting].contains(monitor.status.state) { clock.advance(by: .seconds(1)) }
            return monitor.status.state == .stopped
        }
        let error = await run.value
        #expect(reconnects ? error == nil : error?.transport?.kind == .timeout)
        #expect(server.requests.count == (reconnects ? 2 : 1) && monitor.status.reconnects == server.requests.count - 1)
    }

    @Test(arguments: [0, 1])
    func aTransientErrorIsRetriedOnceTheFeedHasBeenOpen(failingAttempt: Int) async throws {
        struct Flaky: Middleware {
            let attempts = Locked(-1)
            let failing: Int

            func intercept(_ request: Request, next: Next) async throws -> Response {
                attempts.withLock { $0 += 1 }
                if attempts.current == failing { throw Hiccup() }
                return try await next(request)
            }
        }
        let server = try LoopbackServer(.events(["data: a\n\n"]), .text(status: 204))
        var client = server.client()
        client.middleware.append(Flaky(failing: failingAttempt))
        let error = await client.events(for: .get("/"), options: options).outcome().error
        #expect(failingAttempt == 0 ? error is Hiccup : error == nil)
    }

    @Test func aPositionCanGoInTheBodyAndStaysANumber() async throws {
        let server = try LoopbackServer(.events(["{\"at\":12345678901234567890}\n"]), .text(status: 204))
        let cursor = FeedCursor<String>.inspected.sending { _, position in
            .post("/", body: .text(position.json()))
        }
        var options = options
        options.reconnects = true
        var processing = ProcessingOptions()
        processing.expectsJSON = true
        try await server.client().lines(for: .post("/"), options: options).resuming(with: cursor).process(processing) {
            message, _ in
            var inspection = Inspection(.wanted)
            inspection.position = message.json.map { String(utf8: $0["at"].text) }
            inspection.isPositionANumber = true
            return inspection
        } handle: { _ in
        }
        #expect(server.requests.map(\.text) == ["", "12345678901234567890"])
        #expect(
            FeedPosition("007", isNumber: true).json() == #""007""#
                && FeedPosition("7", isNumber: false).json(prefersNumber: true) == #""7""#)
    }

    @Test func theStatusFileIsWrittenAtTheStartAndTheEnd() async throws {
        func stored() throws -> FeedStatus { try JSONDecoder().decode(FeedStatus.self, from: scratch.data("status")) }
        let server = try server(upTo: 3)
        let feed = trades(server).resuming(with: Self.cursor)
        try await monitor.writingStatus(to: scratch["status"], clock: ManualClock()) {
            #expect(try stored().state == .connecting)
            _ = try await feed.all()
        }
        let status = try stored()
        #expect(status.state == .stopped && status.position == "3" && status.reconnects == server.requests.count - 1)
        #expect(status.tally.handled == 3 && status.lastMessageAt != nil && scratch.files == ["status"])
    }

    // These two texts are what users have stored, so they are never rewritten.

    @Test func aDeadLetterOfVersion1Opens() throws {
        let line =
            #"{"base64":"e/8=","data":"{\ufffd","event":"trade","position":"7","reason":"It is not JSON.","version":1}"#
        let letter = try JSONDecoder().decode(DeadLetter.self, from: Data(line))
        #expect(letter.data == Data([0x7B, 0xFF]) && letter.event == "trade")
        #expect(letter.position == "7" && letter.reason == "It is not JSON.")
        #expect(try JSONDecoder().decode(DeadLetter.self, from: JSONEncoder().encode(letter)) == letter)
        #expect(throws: DecodingError.self) {
            try JSONDecoder().decode(DeadLetter.self, from: Data(line.replacing(":1}", with: ":2}")))
        }
    }

    @Test func aStatusOfVersion1Opens() throws {
        let text = """
            {"damaged":1,"dead_letters":2,"filtered":3,"handled":4,"last_message_at":1798700000.5,"pending":5,"position":"9",
            "received":21,"reconnects":7,"replayed":6,"state":"open","updated_at":1798700001,"version":1}
            """
        let status = try JSONDecoder().decode(FeedStatus.self, from: Data(text))
        let tally = status.tally
        #expect(
            [tally.damaged, tally.deadLetters, tally.filtered, tally.handled, tally.pending, tally.replayed]
                == Array(1...6))
        #expect(status.state == .open && status.position == "9" && status.reconnects == 7)
        #expect(status.lastMessageAt?.timeIntervalSince1970 == 1_798_700_000.5)
        #expect(try JSONDecoder().decode(FeedStatus.self, from: JSONEncoder().encode(status)) == status)
    }
}
