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
            report.add(Work(completed: 1, bytes: 10), at: .zero)
            report.latency.record(time)
        }
        return report
    }

    private func holds(_ condition: String, of json: String) throws -> Bool {
        try Requirement(condition).failure(in: json) == nil
    }

    private func compare(_ old: String, _ new: String) throws -> ReportComparison {
        try ReportComparison(old: (Data(old), "old"), new: (Data(new), "new"))
    }

    // MARK: Reading

    @Test func versionOneOpensWhole() throws {
        let report = try BenchmarkReport(json: Data(Self.versionOne))
        #expect(
            report.kind == .chat && report.completed == 2 && report.bytes == 1010 && report.settings.connections == 1)
        #expect(report.chat.inputTokens == 400 && report.chat.outputTokens == 6 && report.chat.goodCount == 2)
        #expect(
            report.chat.timeToFirstToken.max == .nanoseconds(101_439_727) && report.chat.interTokenLatency.count == 4)
        #expect(report.timeline.steps.reduce(into: Work(), +=).completed == 2)
    }

    @Test func aReportReadsBackAsPeopleSaveIt() throws {
        let json = try BenchmarkReport(json: Data(Self.versionOne)).json
        let saved = Data([0xFF, 0xFE]) + (json + "\r\n").utf8.flatMap { [$0, 0] }
        #expect(try compare(json, BenchmarkReport(json: saved).json).differences.isEmpty)
        #expect(try BenchmarkReport(json: saved).table == BenchmarkReport(json: Data(Self.versionOne)).table)
    }

    @Test(arguments: [
        ("{\"hello\":1}", "not a report"), (unversioned, "earlier release"), (#"{"version":2}"#, "later release"),
        (#"{"version":1,"runs":[]}"#, "sweep"), (String(versionOne.dropLast()), "not a report"),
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
            let edited = Data(
                bytes[..<start] + replacement.utf8 + bytes[start...].drop { $0.isDigit || $0.isOne(of: ".") })
            _ = try? compare(original.json, edited.text).table
            guard let report = try? BenchmarkReport(json: edited) else {
                refusedCount += 1
                continue
            }
            let merged = try BenchmarkReport(merging: [report, report, original])
            #expect(
                !merged.table.isEmpty && merged.html(title: "").includes("<svg")
                    && Data(merged.json).withUnsafeBytes { JSONView($0) != nil })
        }
        #expect(refusedCount > 0)
    }

    @Test func percentilesOfNothingAreNull() {
        let json = report(times: []).json
        #expect(json.includes(#""latency_ms":{"p50":null,"#) && json.includes(#""error_rate":null"#))
    }

    // MARK: Merging

    @Test(arguments: 0..<10)
    func aMergeHasThePercentilesOfAllTheTimesTogether(seed: Int) throws {
        var random = SeededRandom(seed: seed)
        let parts = (0..<3).map { _ in
            (0..<random.number(0...200)).map { _ in Duration.microseconds(random.number(1...1 << random.number(1...30)))
            }
        }
        let stored = try parts.map { try BenchmarkReport(json: Data(report(times: $0).json)) }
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
        #expect(merged.timeline.steps[step].completed == 1)
        #expect([late, early].overlapInTime && ![late, report(times: [])].overlapInTime)
        #expect(throws: HTTPError.self) { try BenchmarkReport(merging: [early, report(.sse, times: [])]) }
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
        #expect(comparison.differences == ["The runs differ in connections: 2 before, and 8 now."])
        #expect(
            comparison.table.pieces(between: "\n").contains { $0.hasPrefix("latency_ms.max") && $0.hasSuffix("+50%") })
    }

    @Test func aComparisonReadsTheReleasedReports() throws {
        let comparison = try compare(Self.unversioned, report(.sse, times: [.seconds(1)]).json)
        #expect(try holds(".change_percent.completed == -50", of: comparison.json) && comparison.differences.isEmpty)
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

    @Test func aPageKeepsAFilesTextAsText() throws {
        var report = report(times: [.seconds(1)])
        report.errorsByCause["<script>\u{1B}"] = 1
        #expect(!report.html(title: "").includes("<script>") && !report.table.utf8.contains(0x1B))
    }
}
