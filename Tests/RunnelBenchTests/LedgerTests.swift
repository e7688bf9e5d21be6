import RunnelKit
import Testing

@testable import RunnelBench

/// The rules of counting, alone. Each period runs from the 10th second to the 20th, and has a grace of 5.
struct LedgerTests {
    private struct Books {
        var ledger: Ledger

        init(_ kind: Benchmark.Kind, rate: Double? = nil) {
            let benchmark = Benchmark(kind) {
                ($0.warmup, $0.duration, $0.grace, $0.rate) = (.seconds(10), .seconds(10), .seconds(5), rate)
            }
            ledger = Ledger(for: benchmark, blank: BenchmarkReport(kind: kind, settings: BenchmarkReport.Settings()))
            ledger.period = Period(of: benchmark, now: .zero)
            ledger.report.elapsed = .seconds(10)
        }

        var report: BenchmarkReport { ledger.report }

        /// An operation whose head has come at once unless `head` says otherwise, with ten bytes and an event at each time.
        mutating func open(at start: Int, head: Int? = 0, events: [Int] = []) -> OpenOperation {
            var operation = OpenOperation(
                .init(number: 0, due: nil, isMeasured: start >= 10), entry: 0, at: .seconds(start))
            if let head { ledger.accept(.ok, for: &operation, at: .seconds(start + head)) }
            for time in events { ledger.add(Work(bytes: 10, events: 1), to: &operation, at: .seconds(time)) }
            return operation
        }

        mutating func succeed(from start: Int, to end: Int, events: [Int]? = nil) {
            var operation = open(at: start, events: events ?? [end])
            _ = ledger.succeed(&operation, answer: nil, at: .seconds(end))
        }

        mutating func fail(_ open: OpenOperation, with error: any Error, at end: Int) -> Bool {
            var operation = open
            return ledger.fail(&operation, with: error, hasContent: false, at: .seconds(end))
        }
    }

    private static let timeout = HTTPError.transport(TransportFailure(.timeout, ""))
    private static let cut = HTTPError.connectionLost("")

    @Test func withoutARateAnOperationCountsByItsShareOfThePeriod() {
        var books = Books(.http)
        for start in stride(from: 1, to: 20, by: 4) { books.succeed(from: start, to: start + 4) }
        #expect(books.report.perSecond == 0.25 && books.report.bytesPerSecond == 2.5)
        #expect(books.report.completed == 2 && books.report.bytes == 20, "Only those that began in it are completed.")
    }

    @Test func withARateItCountsWhenItEnds() {
        var books = Books(.http, rate: 1)
        for (start, end) in [(2, 9), (3, 11), (12, 19), (13, 24), (14, 25)] { books.succeed(from: start, to: end) }
        #expect(books.report.perSecond == 0.2 && books.report.completed == 3)
    }

    @Test func aStreamFromTheWarmupCountsWhatItBringsInThePeriod() {
        var books = Books(.sse)
        _ = books.open(at: 0, events: [2, 8, 12, 18, 22])
        #expect(books.report.events == 2 && books.report.eventsPerSecond == 0.2)
        #expect(books.report.firstEvent.count == 0 && books.report.gap.max == .seconds(6))
    }

    @Test func aFailureTakesBackItsWork() {
        var books = Books(.sse)
        let stream = books.open(at: 12, events: [13, 19, 21])
        #expect(books.report.events == 3 && books.report.eventsPerSecond == 0.2)
        _ = books.fail(stream, with: Self.cut, at: 22)
        #expect(books.report.events == 0 && books.report.bytesPerSecond == 0 && books.report.latency.count == 0)
    }

    @Test(arguments: [
        (Benchmark.Kind.http, timeout, 12, true), (.http, timeout, 9, false), (.http, cut, 12, false),
        (.sse, cut, 12, true), (.sse, cut, 9, false),
    ])
    func whatBeganInTheWarmupFailsThePeriodOnlyByHangingOrBreakingOff(
        kind: Benchmark.Kind, error: HTTPError, end: Int, counts: Bool
    ) {
        var books = Books(kind)
        let operation = books.open(at: 5)
        let isCounted = books.fail(operation, with: error, at: end)
        #expect(isCounted == counts && books.report.errors == (counts ? 1 : 0))
    }

    @Test(
        arguments: [
            (10, [], 1), (0, [14], 1), (10, [11, 21], 1), (10, [15], 0), (16, [], 0), (10, [11, 19], 0),
        ] as [(Int, [Int], Int)])
    func aStreamIsSilentWithoutAnEventInTheLastHalf(start: Int, events: [Int], silentCount: Int) {
        var books = Books(.sse)
        let stream = books.open(at: start, events: events)
        let error = books.ledger.abandon(stream, at: .seconds(21))
        #expect(error == nil && books.report.silentStreams == silentCount)
        guard silentCount > 0 else { return }
        let times = events.isEmpty ? books.report.firstEvent : books.report.gap
        #expect(times.count == 1 && times.max == .seconds(21 - (events.first ?? start)))
    }

    @Test func aStreamThatEndsInTheGraceMayHaveBeenSilent() {
        var books = Books(.sse)
        books.succeed(from: 10, to: 22, events: [11])
        #expect(books.report.silentStreams == 1 && books.report.completed == 1)
    }

    @Test(
        arguments: [
            (Benchmark.Kind.sse, nil, [], true), (.download, 0, [], false), (.upload, nil, [19], true),
            (.upload, nil, [19, 21], false), (.http, 0, [21], true),
        ] as [(Benchmark.Kind, Int?, [Int], Bool)])
    func onlyWhatShowsLifeMayOutlastTheRun(kind: Benchmark.Kind, head: Int?, moves: [Int], isUnfinished: Bool) {
        var books = Books(kind)
        let operation = books.open(at: 18, head: head, events: moves)
        let error = books.ledger.abandon(operation, at: .seconds(25))
        #expect((error != nil) == isUnfinished && books.ledger.settledCount == (isUnfinished ? 0 : 1))
    }

    @Test(arguments: [(11, true), (15, false)])
    func aCancelledRunFailsOnlyWhatHasWaitedLongerThanTheGrace(start: Int, isUnfinished: Bool) {
        var books = Books(.http)
        let operation = books.open(at: start, head: nil)
        let error = books.ledger.abandon(operation, at: .seconds(18))
        #expect((error != nil) == isUnfinished)
    }

    @Test func theTimelineHasTheLatenciesByWhenTheyEnded() {
        var books = Books(.http)
        books.succeed(from: 10, to: 11)
        books.succeed(from: 11, to: 14)
        let marks = books.report.timeline.steps.map { $0.marks?.p99 }
        #expect(marks.enumerated().filter { $1 != nil }.map(\.offset) == [20, 80] && marks[80] == .seconds(3))
    }

    @Test func streamsThatOutlastTheRunHaveNoErrors() {
        var books = Books(.sse)
        #expect(books.report.errorRate == nil)
        _ = books.open(at: 11, events: [12])
        #expect(books.report.errorRate == 0)
    }

    @Test func aStreamThatOpensLateIsNotSilent() {
        var books = Books(.sse)
        let late = books.open(at: 11, head: 8)
        #expect(books.ledger.abandon(late, at: .seconds(20)) == nil && books.report.silentStreams == 0)
    }

    @Test func runsThatAgreeInEveryFigureStillMerge() throws {
        var books = Books(.http)
        books.ledger.report.runID = "a"
        let first = books.report
        books.ledger.report.runID = "b"
        #expect(try BenchmarkReport(merging: [first, books.report]).mergedRuns.count == 2)
        #expect(throws: HTTPError.self) { try BenchmarkReport(merging: [first, first]) }
    }
}
