import Dispatch
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelBench

/// A feed server with a history. A POST publishes, and `/sse`, `/json` and `/ws` subscribe.
private final class Broker: Sendable {
    /// How often a subscription gets the message with an ID; `nil` ends its connection.
    typealias Copies = @Sendable (_ subscription: Int, _ id: Int) -> Int?

    private struct Messages: Sequence, IteratorProtocol, Sendable {
        let broker: Broker
        let subscription: Int
        var lastID: Int

        /// The copies of the next message; none for a while without any.
        mutating func next() -> [(id: Int, json: String)]? {
            guard let text = broker.history.current.dropFirst(lastID).first else {
                _ = DispatchSemaphore(value: 0).wait(timeout: .now() + .milliseconds(5))
                return []
            }
            lastID += 1
            let json = #"{"id":\#(lastID),"text":"\#(text)"}"#
            return broker.copies(subscription, lastID).map { Array(repeating: (lastID, json), count: $0) }
        }
    }

    private let history = Locked([String]())
    private let subscriptionCount = Locked(0)
    private let copies: Copies

    private init(_ copies: @escaping Copies) { self.copies = copies }

    /// `refusal` may answer a request in its place.
    static func start(
        refusal: @escaping @Sendable (RecordedRequest) -> Reply? = { _ in nil },
        copies: @escaping Copies = { _, _ in 1 }
    )
        throws -> LoopbackServer
    {
        let broker = Broker(copies)
        return try LoopbackServer { refusal($0) ?? broker.reply(to: $0) }
    }

    private func reply(to request: RecordedRequest) -> Reply {
        guard request.method == .get else {
            history.withLock { $0.append(request.text) }
            return .text()
        }
        let position = request.headers[.lastEventID] ?? request.target.cut(at: "=").after
        let number = subscriptionCount.withLock { count in
            count += 1
            return count - 1
        }
        let messages = Messages(
            broker: self, subscription: number, lastID: position.flatMap { Int($0) } ?? history.current.count)
        switch request.path {
        case "/ws":
            return .webSocket(for: request) { peer in
                guard try peer.receive() == .text("subscribe") else { return }
                for copies in messages {
                    for copy in copies { try peer.send(.text(copy.json)) }
                    if copies.isEmpty { try peer.send(.text("")) }
                }
            }
        case "/sse":
            let events = messages.lazy.map { Data(":\n" + $0.map { "id: \($0)\ndata: \($1)\n\n" }.joined()) }
            return .chunks(Sent(events), headers: [.contentType: "text/event-stream"])
        default:
            let lines = messages.lazy.map { Data("\n" + $0.map { "\($1)\n" }.joined()) }
            return .chunks(Sent(lines), headers: [.contentType: "application/x-ndjson"])
        }
    }

    private struct Sent: Sequence, @unchecked Sendable {
        let chunks: LazyMapSequence<Messages, Data>

        init(_ chunks: LazyMapSequence<Messages, Data>) { self.chunks = chunks }

        func makeIterator() -> LazyMapSequence<Messages, Data>.Iterator { chunks.makeIterator() }
    }
}

struct FanOutTests {
    private static let forms: [String] = ["/sse", "/json", "/ws"]

    /// Three subscribers, and eight messages one after another.
    private func run(
        _ form: String = "/sse", on server: LoopbackServer, path: Path = .fast,
        _ adjust: (inout Benchmark) -> Void = { _ in },
        progress: @escaping @Sendable (BenchmarkReport) -> Void = { _ in }
    ) async throws -> BenchmarkReport {
        let url = form == "/ws" ? "ws" + server.url(form).dropFirst(4) : server.url(form)
        let benchmark = Benchmark(.feed, .get(url)) {
            ($0.connections, $0.count, $0.rate, $0.grace) = (3, 8, 50, .seconds(60))
            $0.feed.publishRequest = .post("/")
            $0.feed.subscription = [.text("subscribe")]
            $0.feed.retry.backoff.initial = .milliseconds(1)
            adjust(&$0)
        }
        return try await benchmark.run(on: path.adapting(server.client()), progress: progress)
    }

    private func counts(of report: BenchmarkReport) -> [Int] {
        let feed = report.feed
        return [feed.subscribers, report.completed, feed.delivered, feed.lost, feed.repeated, feed.reconnects]
    }

    // MARK: Parts

    @Test func aMarkIsFoundOnceInAnyWrappingUnlessItIsChangedOrAnotherRuns() {
        let (marks, sent) = (MarkCoder(), [Mark(number: 7, due: .microseconds(1234)), Mark(number: 0, due: .never)])
        let texts = sent.map(marks.text)
        func found(in text: String) -> [Mark] {
            var found: [Mark] = []
            Data(text).withUnsafeBytes { marks.forEach(in: $0) { found.append($0) } }
            return found
        }
        #expect(texts.joined().utf8.allSatisfy { $0.isLetter || $0.isDigit || $0.isOne(of: "-") })
        #expect(found(in: "r\(texts[0].prefix(12))\(texts[0])0\(texts[1]),\(texts[0])\(texts[1])") == sent)
        #expect(found(in: MarkCoder().text(of: sent[0])).isEmpty && found(in: "").isEmpty)
        for place in 0..<texts[0].count {
            var changed = Array(texts[0])
            changed[place] = changed[place] == "1" ? "2" : "1"
            #expect(found(in: String(changed)).isEmpty && found(in: String(texts[0].prefix(place))).isEmpty)
        }
    }

    @Test(arguments: 1...3)
    func aNumberSetAgreesWithASetAndKeepsOnlyItsGaps(seed: Int) {
        var (random, numbers, reference) = (SeededRandom(seed: seed), NumberSet(), Set<Int>())
        for step in 0..<3000 {
            let number = max(0, step + random.number(-300...100))
            #expect(numbers.insert(number) == reference.insert(number).inserted)
        }
        #expect((0..<3300).allSatisfy { numbers.contains($0) == reference.contains($0) })
        for number in 0..<4000 where number != 3500 { numbers.insert(number) }
        #expect(numbers.gapCount == 1)
        var bounded = NumberSet(gapLimit: 2)
        for number in stride(from: 0, to: 640, by: 2) { bounded.insert(number) }
        #expect(bounded.gapCount == 2 && bounded.contains(447) && !bounded.contains(449))
    }

    @Test func anArrivalCountsOnlyIfItsMessageIsMeasuredAndPublished() {
        var ledger = DeliveryLedger()
        ledger.start = .seconds(1)
        let marks = (0..<4).map { Mark(number: $0, due: .seconds($0)) }
        for mark in marks { ledger.noteArrival(of: mark, isFirst: true, at: .seconds(4)) }
        #expect(ledger.figures.delivered == 0)
        for mark in marks.prefix(3) { ledger.noteReply(to: mark, isSuccess: mark.number == 1) }
        for mark in marks { ledger.noteArrival(of: mark, isFirst: true, at: .seconds(6)) }
        for mark in marks { ledger.noteArrival(of: mark, isFirst: false, at: .seconds(9)) }
        let figures = ledger.figures
        #expect(figures.delivered == 2 && figures.repeated == 1 && figures.timeline.steps.map(\.work.completed) == [2])
        #expect(figures.lag.min == .seconds(3) && figures.lag.max == .seconds(5))
    }

    // MARK: Runs

    @Test(arguments: forms, Path.allCases)
    func everyMessageReachesEverySubscriber(form: String, path: Path) async throws {
        let server = try Broker.start(copies: { subscription, id in subscription == 0 && id == 2 ? 3 : 1 })
        let report = try await run(form, on: server, path: path)
        #expect(counts(of: report) == [3, 8, 24, 0, 2, 0] && report.connectTime.count == 3)
        #expect(await report.verdict() == nil && (report.path == path || form == "/ws"))
        #expect(Set(server.requests.filter { $0.method == .post }.map(\.text)).count == 8)
    }

    @Test(arguments: [("/sse", false), ("/sse", true), ("/json", true), ("/ws", true)], Path.allCases)
    func subscribersComeBackFromTheirPositions(form: (path: String, hasCursor: Bool), path: Path) async throws {
        let server = try Broker.start(copies: { subscription, id in subscription < 3 && id == 6 ? nil : 1 })
        let report = try await run(form.path, on: server, path: path) {
            guard form.hasCursor else { return }
            $0.feed.cursor = { $0["id"].number.map { "\(Int($0))" } }
            $0.feed.cursorParameter = "since"
        }
        #expect(counts(of: report) == [3, 8, 24, 0, 0, 3])
    }

    @Test func aLossFailsUnlessAConditionMentionsItAndSurvivesBeingStored() async throws {
        let server = try Broker.start(copies: { subscription, id in subscription == 1 && id == 3 ? 0 : 1 })
        let isDone = Gate()
        let running = Task {
            try await self.run(on: server, progress: { if $0.feed.delivered == 23 { isDone.open() } })
        }
        try await waitUntil("all else has arrived") { isDone.isOpen }
        running.cancel()
        let run = try await running.value
        let report = try BenchmarkReport(json: Data(run.json))
        #expect(counts(of: report) == [3, 8, 23, 1, 0, 0])
        #expect(counts(of: report) == counts(of: run) && report.html(title: "t").includes("Lag over time"))
        #expect(await run.verdict(".lag_ms.p50 >= 0")?.benchmarkKind == .lostMessages)
        #expect(await run.verdict(".lost < 24 and .errors < 8") == nil)

        var whole = report
        whole.feed.lost = 0
        let comparison = try ReportComparison(old: Data(whole.json), new: Data(report.json))
        #expect(
            await thrown { try comparison.check([Requirement(".new.delivered > 0")]) }?.text.includes("losses") == true)
        try comparison.check([Requirement(".new.lost < 24")])
        whole.runID = "another"
        #expect(try BenchmarkReport(merging: [report, whole]).feed.lost == report.feed.lost)
    }

    @Test func refusedSubscribersAndMessagesAreErrorsAndNotLosses() async throws {
        let server = try Broker.start(refusal: { [0: .text(status: 403), 5: .text(status: 503)][$0.index] })
        let report = try await run(on: server)
        #expect(counts(of: report) == [2, 7, 14, 0, 0, 0] && report.errorsByCause == ["403": 1, "503": 1])
        #expect(await report.verdict()?.text.includes("403") == true && report.errorRate == 1.0 / 3)
    }

    @Test(arguments: [
        (Reply.text("<html>", headers: [.contentType: "text/html"]), "protocol"),
        (.text().fault(.stall, at: .head(after: 0)), "timeout"),
    ])
    func withoutSubscribersNothingIsPublishedAndNoConditionPasses(reply: Reply, cause: String) async throws {
        let server = try LoopbackServer(reply)
        let report = try await run(on: server) {
            if cause == "timeout" { $0.request.options.connectTimeout = .milliseconds(200) }
        }
        #expect(report.errorsByCause == [cause: 3] && server.requests.allSatisfy { $0.method == .get })
        #expect(await report.verdict(".errors < 9")?.benchmarkKind == .nothingMeasured)
    }

    @Test func aSubscriptionFollowsARedirect() async throws {
        let server = try Broker.start(refusal: { $0.path == "/old" ? .redirect(to: "/sse") : nil })
        #expect(try await counts(of: run("/old", on: server)) == [3, 8, 24, 0, 0, 0])
    }

    @Test func aFeedNeedsAPublisherAndAMark() async throws {
        let server = try Broker.start()
        await #expect(throws: HTTPError.self) { try await run(on: server) { $0.feed.publishRequest = nil } }
        await #expect(throws: HTTPError.self) { try await run(on: server) { $0.feed.body = "{mark}" } }
        await #expect(throws: HTTPError.self) { try await run(on: server) { $0.connections = .max } }
        #expect(server.requests.isEmpty)
    }
}
