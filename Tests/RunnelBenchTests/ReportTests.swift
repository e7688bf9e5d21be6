import RunnelKit
import RunnelQuery
import TestSupport
import Testing

@testable import RunnelBench

/// Reports as a stored format: reading, merging, comparing and requiring.
struct ReportTests {
    /// Version 1. It is never to be rewritten.
    private static let versionOne: String =
        #"{"completed":2,"errors":0,"seconds":0.246276417,"per_second":8.12095621806939,"bytes":1010,"bytes_per_second":4101.082890125042,"latency_ms":{"p50":120.454,"p90":121.111,"p99":121.111,"max":121.468,"min":120.454,"mean":120.961,"p95":121.111,"p999":121.111},"input_tokens":400,"output_tokens":6,"token_source":"usage","output_tokens_per_second":24.36286865420817,"good_requests":2,"goodput_per_second":8.12095621806939,"ttft_ms":{"p50":100.395,"p90":101.188,"p99":101.188,"max":101.44,"min":100.395,"mean":100.917,"p95":101.188,"p999":101.188},"tpot_ms":{"p50":10.027,"p90":10.027,"p99":10.027,"max":10.03,"min":10.014,"mean":10.022,"p95":10.027,"p999":10.027},"itl_ms":{"p50":10.027,"p90":10.105,"p99":10.105,"max":10.105,"min":9.954,"mean":10.022,"p95":10.105,"p999":10.105},"error_rate":0.0,"errors_by_cause":{},"wire_bytes":1010,"stale_connections":0,"version":1,"started_at":1798279846.5978131,"settings":{"kind":"chat","url":"http://127.0.0.1:57057/v1/chat/completions","connections":1,"rate":null,"threads":1,"runnel":"0.1.0"},"timeline":{"step_ms":50,"completed":[0,0,1,0,1],"errors":[0,0,0,0,0],"bytes":[0,0,505,0,505],"events":[0,0,0,0,0]},"histograms":{"ttft":{"min_ns":100394676,"mean_ns":100917201,"max_ns":101439727,"buckets":[[100139008,1],[101187584,1]]},"tpot":{"min_ns":10014128,"mean_ns":10021903,"max_ns":10029678,"buckets":[[10027008,2]]},"itl":{"min_ns":9953865,"mean_ns":10021903,"max_ns":10105492,"buckets":[[9895936,1],[10027008,2],[10158080,1]]},"latency":{"min_ns":120454033,"mean_ns":120961008,"max_ns":121467983,"buckets":[[120061952,1],[121110528,1]]}}}"#
    /// From the release before reports had versions. It is never to be rewritten.
    private static let unversioned: String =
        #"{"completed":2,"errors":0,"seconds":0.009149483,"per_second":218.59158599453107,"bytes":2400000,"bytes_per_second":262309903.19343728,"latency_ms":{"p50":2.834,"p90":5.728,"p99":5.728,"max":5.728},"events":20000,"events_per_second":2185915.8599453107,"first_event_ms":{"p50":0.627,"p90":3.548,"p99":3.548,"max":3.548},"gap_ms":{"p50":0.0,"p90":0.0,"p99":0.0,"max":0.825}}"#

    private func report(_ kind: Benchmark.Kind = .http, from start: Double = 0, seconds: Int = 1, times: [Duration])
        -> BenchmarkReport
    {
        var report = BenchmarkReport(
            kind: kind, settings: BenchmarkReport.Settings(url: "http://a.test/", connections: 2, threads: 1))
        report.startedAt = Date(timeIntervalSince1970: 1e9 + start)
        report.elapsed = .seconds(seconds)
        for time in times {
            report.total += Work(completed: 1, bytes: 10)
            report.inPeriod.add(Work(completed: 1, bytes: 10))
            report.timeline.add(Work(completed: 1, bytes: 10), latency: time, at: .zero)
            report.latency.record(time)
        }
        return report
    }

    private func holds(_ condition: String, of json: String) throws -> Bool {
        try Requirement(condition).failure(in: json) == nil
    }

    private func compare(_ old: String, _ new: String) throws -> ReportComparison {
        try ReportComparison(old: Data(old), new: Data(new))
    }

    // MARK: Reading

    @Test func versionOneOpensWhole() throws {
        let report = try BenchmarkReport(json: Data(Self.versionOne))
        #expect(
            report.kind == .chat && report.completed == 2 && report.bytes == 1010 && report.settings.connections == 1)
        #expect(report.chat.inputTokens == 400 && report.chat.outputTokens == 6 && report.goodCount == 2)
        #expect(
            report.chat.timeToFirstToken.max == .nanoseconds(101_439_727) && report.chat.interTokenLatency.count == 4)
        #expect(report.timeline.steps.map(\.work).reduce(into: Work(), +=).completed == 2)
    }

    @Test(arguments: ReleasedReports.versionOne + [versionOne])
    func everyFigureOfVersionOneIsKeptAndMerges(old: String) throws {
        let report = try BenchmarkReport(json: Data(old))
        let comparison = try compare(old, report.json)
        let changed = comparison.description.pieces(between: "\n").dropFirst().map { $0.split(separator: " ") }
        #expect(
            changed.count > 12 && changed.allSatisfy { $0[1] == "-" || $0[3].dropFirst() == "0%" }
                && comparison.notes.isEmpty)
        var other = report
        other.total.completed += 1
        let merged = try BenchmarkReport(json: Data(BenchmarkReport(merging: [report, other]).json))
        #expect(merged.latency.count == 2 * report.latency.count && abs(merged.perSecond / report.perSecond - 2) < 1e-6)
    }

    @Test func aReportReadsBackAsPeopleSaveIt() throws {
        let json = try BenchmarkReport(json: Data(Self.versionOne)).json
        let saved = Data([0xFF, 0xFE]) + (json + "\r\n").utf8.flatMap { [$0, 0] }
        #expect(try compare(json, BenchmarkReport(json: saved).json).notes.isEmpty)
        #expect(try BenchmarkReport(json: saved).table == BenchmarkReport(json: Data(Self.versionOne)).table)
    }

    @Test(arguments: [
        ("{\"hello\":1}", "not a report"), (unversioned, "earlier release"), (#"{"version":3}"#, "later release"),
        (#"{"version":1,"runs":[]}"#, "sweep"), (String(versionOne.dropLast()), "not a report"),
        (versionOne.replacing("\"wire_bytes\":1010", with: "\"wire_bytes\":-1"), ".wire_bytes is"),
    ])
    func whatCannotBeMergedSaysWhy(json: String, words: String) async {
        let error = await thrown { try BenchmarkReport(json: Data(json), name: "r.json") }
        #expect(error?.file?.path == "r.json" && error?.text.includes(words) == true)
    }

    /// Each number in turn is replaced, as an edit or a damaged file might.
    @Test(arguments: ["-1", "1e300", "1125899906842624", "null"])
    func noNumberInAFileCanTrap(replacement: String) throws {
        let original = report(times: [.nanoseconds(1)])
        let bytes = Array(original.json.utf8)
        var refusedCount = 0
        for start in bytes.indices.dropFirst() where bytes[start].isDigit && bytes[start - 1].isOne(of: ":,[") {
            let rest = bytes[start...].drop { $0.isDigit || $0.isOne(of: ".") }
            let edited = Data(bytes[..<start]) + Data(replacement) + Data(rest)
            _ = try? compare(original.json, edited.text).description
            guard let report = try? BenchmarkReport(json: edited) else {
                refusedCount += 1
                continue
            }
            var twin = report
            twin.mergedRuns = ["another"]
            let merged = try BenchmarkReport(merging: [report, twin])
            _ = try? BenchmarkReport(merging: [merged, original]).json
            #expect(
                !merged.table.isEmpty && merged.html(title: "").includes("<svg")
                    && Data(merged.json).withUnsafeBytes { JSONView($0) != nil })
        }
        #expect(refusedCount > 0)
    }

    @Test func percentilesOfNothingAreNull() {
        let json = report(times: []).json
        #expect(json.includes(#""latency_ms":{"max":null,"#) && json.includes(#""error_rate":null"#))
    }

    // MARK: Merging

    @Test(arguments: 0..<10)
    func aMergeHasThePercentilesOfAllTheTimesTogether(seed: Int) throws {
        var random = SeededRandom(seed: seed)
        let parts = (0..<3).map { _ in
            (0..<random.number(0...200)).map { _ in Duration.microseconds(random.number(1...1 << random.number(1...30)))
            }
        }
        let stored = try parts.enumerated().map {
            try BenchmarkReport(json: Data(report(from: Double($0) / 10, times: $1).json))
        }
        let merged = try BenchmarkReport(merging: stored).latency
        let whole = report(times: parts.flatMap { $0 }).latency
        #expect([0, 50, 99, 99.9, 100].map(merged.percentile) == [0, 50, 99, 99.9, 100].map(whole.percentile))
        #expect(
            merged.count == whole.count && merged.min == whole.min && abs((merged.mean - whole.mean).inSeconds) < 1e-6)
    }

    @Test func aMergeRunsFromTheFirstStartToTheLastEnd() throws {
        let late = report(from: 30, seconds: 10, times: [.seconds(1)])
        let early = report(seconds: 35, times: [.seconds(1), .seconds(1)])
        let merged = try BenchmarkReport(merging: [late, early])
        #expect(
            merged.elapsed == .seconds(40) && merged.startedAt == early.startedAt && merged.completed == 3
                && merged.settings.connections == 4)
        let step = Int(Duration.milliseconds(30_025) / merged.timeline.stepLength)
        #expect(merged.timeline.steps[step].work.completed == 1 && merged.perSecond == 3.0 / 40)
    }

    @Test func whatNeverRanTogetherIsNotMerged() async throws {
        let (first, second) = (report(seconds: 10, times: []), report(from: 5, seconds: 10, times: []))
        let merged = try BenchmarkReport(json: Data(BenchmarkReport(merging: [first, second]).json))
        let refused: [([BenchmarkReport], String)] = [
            ([first, report(.sse, times: [])], "cannot be merged"), ([], "from 1"),
            ([first, try BenchmarkReport(json: Data(first.json))], "twice"), ([merged, second], "twice"),
            ([first, report(from: 5.1, seconds: 10, times: [])], "only 4.9"),
            ([first, report(from: 60, times: [])], "no time"),
        ]
        for (reports, words) in refused {
            #expect(await thrown { try BenchmarkReport(merging: reports) }?.text.includes(words) == true, "\(words)")
        }
    }

    @Test func aMergedTimelineNeverShowsLessLatencyThanItsParts() throws {
        let parts = try [1, 3].map { try BenchmarkReport(json: Data(report(times: [.seconds($0)]).json)) }
        #expect(try BenchmarkReport(merging: parts).timeline.steps[0].marks?.p50 == .seconds(3))
    }

    // MARK: Comparing and requiring

    @Test func aComparisonHasAReportsShape() throws {
        var new = report(times: [.seconds(3)])
        new.settings.connections = 8
        let comparison = try compare(report(times: [.seconds(2), .seconds(2)]).json, new.json)
        #expect(
            try holds(".change_percent.latency_ms.max == 50 and .change_percent.per_second == -50", of: comparison.json)
        )
        #expect(
            try holds(
                ".change_percent.errors == 0 and .old.completed == 2 and .new.completed == 1", of: comparison.json))
        #expect(comparison.notes == ["The runs differ in connections: 2 before, and 8 now."])
        #expect(
            comparison.description.pieces(between: "\n").contains {
                $0.hasPrefix("latency_ms.max") && $0.hasSuffix("+50%")
            })
    }

    @Test func aComparisonReadsTheReleasedReports() throws {
        let comparison = try compare(Self.unversioned, report(.sse, times: [.seconds(1)]).json)
        #expect(try holds(".change_percent.completed == -50", of: comparison.json) && comparison.notes.isEmpty)
        #expect(comparison.json.includes(#""p95":null"#))
    }

    @Test func aMissingFigureMeetsNoRequirement() throws {
        let json = report(times: []).json
        #expect(
            try [".latency_ms.p99 < 5", ".typo != 1", ".error_rate == null"].allSatisfy { try !holds($0, of: json) })
        #expect(try holds("(.error_rate // .errors) < 1", of: json))
        #expect(
            try Requirement(".errors > 0 or .a.b < 1").failure(in: json)
                == ".errors > 0 or .a.b < 1 is false: .errors is 0, .a.b is null")
    }

    private func failing(_ count: Int, of total: Int = 10) -> BenchmarkReport {
        var report = report(times: Array(repeating: .milliseconds(1), count: total - count))
        report.total.errors = count
        if count > 0 { report.errorsByCause = ["500": count] }
        return report
    }

    @Test func onlyAConditionOnErrorsExcusesThem() async throws {
        let stored = failing(5)
        var live = stored
        live.firstFailure = (HTTPError.connectionLost(""), .zero)
        let quick = ".latency_ms.p99 < 50"
        #expect(await live.verdict()?.kind == .connectionLost)
        #expect(await live.verdict(quick)?.kind == .connectionLost)
        #expect(await live.verdict(".latency_ms.p99 > 50")?.benchmarkKind == .unmetRequirement)
        #expect(await stored.verdict(quick)?.benchmarkKind == .unmetRequirement)
        #expect(await stored.verdict() == nil)
        #expect(await live.verdict(#".settings.url != "errors""#) != nil, "A word in a string mentions nothing.")
        for excuse in [".errors <= 5", ".error_rate < 0.6", #".errors_by_cause["500"] == 5"#] {
            #expect(await live.verdict(quick, excuse) == nil)
            #expect(await stored.verdict(quick, excuse) == nil)
        }
    }

    @Test func aCauseThatDidNotOccurIsZeroAndAMistypedOneIsNot() throws {
        let json = failing(0).json
        #expect(try holds(#".errors_by_cause.timeout == 0 and .errors_by_cause["503"] < 1"#, of: json))
        #expect(
            try !holds(".errors_by_cause.timout == 0", of: json) && !holds(".old.errors_by_cause.cut == 0", of: json))
        let grown = try compare(json, failing(5).json).json
        #expect(try holds(#".old.errors_by_cause["500"] == 0 and .change_percent.errors_by_cause.cut == 0"#, of: grown))
        #expect(try !holds(#".change_percent.errors_by_cause["500"] < 10"#, of: grown))
    }

    @Test(arguments: [(0, 5, "", true), (5, 5, "", false), (5, 0, "", false), (0, 5, " and .new.errors < 6", false)])
    func aComparisonFailsWhenErrorsHaveGrown(old: Int, new: Int, excuse: String, fails: Bool) async throws {
        let comparison = try compare(failing(old).json, failing(new).json)
        let requirement = try Requirement(".new.latency_ms.p50 < 50" + excuse)
        #expect(await (thrown { try comparison.check([requirement]) } != nil) == fails)
        try comparison.check([])
    }

    @Test func aComparisonNotesTheProtocolAndALimitedClient() throws {
        var (old, new) = (failing(0), failing(0))
        (old.settings.httpVersion, new.settings.httpVersion, new.isClientLimited) = ("HTTP/1.1", "HTTP/2", true)
        let notes = try compare(old.json, new.json).notes
        #expect(notes.count == 2 && notes[0].includes("HTTP/2 now") && notes[1].includes("new run"))
    }

    @Test func aPageKeepsAFilesTextAsText() throws {
        var report = report(times: [.seconds(1)])
        report.errorsByCause["<script>\u{1B}"] = 1
        report.byName["<script>\u{1B}"] = NamedFigures()
        (report.settings.httpVersion, report.settings.ordinaryClientReason) = ("<script>\u{1B}", "<script>\u{1B}")
        #expect(!report.html(title: "").includes("<script>") && !report.table.utf8.contains(0x1B))
    }
}
