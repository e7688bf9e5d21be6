import RunnelCore
import RunnelQuery

@testable import RunnelBench

extension FuzzTarget {
    /// The bytes as an array in pieces, and as a file of prompts.
    static let prompts: FuzzTarget = FuzzTarget(
        "prompts",
        seeds: [
            #" [{"conversations": [{"from": "human", "value": "a\"}"}, {"from": "gpt", "value": "b"}]},"#
                + #" {"turns": ["c", "d"]}]"#,
            "\u{FEFF}tides\r\n\n"
                + #"{"messages": [{"role": "user", "content": [1]}], "tools": [{}], "max_tokens": 3}"#,
            #"{"prompt": "é", "max_completion_tokens": 2, "response_format": {"a": null}}"#,
        ]
    ) { bytes in
        func split(_ pieces: [Data]) -> (elements: [String], isWhole: Bool) {
            var splitter = ArraySplitter(limit: 200)
            var elements: [String] = []
            let end = try? (pieces.forEach { try splitter.split($0, into: &elements) }, splitter.finish())
            return (elements, end != nil)
        }
        try require(split([Data(bytes)]) == split(pieces(bytes)), "any split gives the same elements")
        try await withFile(bytes) { path in
            var options = ChatOptions()
            options.turns = 2
            guard (try? await options.readPrompts(atPath: path)) != nil else { return }
            try await requireJSON(from: options, count: options.givenCount)
        }
    }

    /// The bytes as a trace, as a mix, and as what is merged into a chat's requests.
    static let loads: FuzzTarget = FuzzTarget(
        "loads",
        seeds: [
            #"{"timestamp": 1.5, "input_length": 600, "output_length": 0, "hash_ids": [1, "b"]}"# + "\n"
                + #"{"timestamp": 9, "input_length": 3, "output_length": 2}"#,
            #"{"path": "../a?b", "method": "put", "headers": {"A": "b"}, "json": [null], "weight": 0.5, "name": "n"}"#,
            #"{"stream_options": null, "options": {"num_predict": 1, "a": {"b": null}}, "\u0061": 1}"#,
        ]
    ) { bytes in
        var benchmark = Benchmark(.http, request: .get("http://a.test/x/y"))
        try? benchmark.readMix(from: Data(bytes), name: "mix")
        try require(
            benchmark.mix.allSatisfy { $0.request.target.origin == benchmark.request.target.origin },
            "a mix stays on its origin")
        try await requireJSON(from: ChatOptions(), count: 1, merging: Data(bytes))
        try await withFile(bytes) { path in
            var options = ChatOptions()
            guard (try? await options.readTrace(atPath: path)) != nil, let trace = options.trace else { return }
            try require(trace.times.first == 0 && trace.times == trace.times.sorted(), "a trace is in order")
            if trace.meanInputLength < 10_000 { try await requireJSON(from: options, count: trace.times.count) }
        }
    }

    /// The bytes around a mark, and in the place of part of one.
    static let marks: FuzzTarget = FuzzTarget("marks", seeds: [#"{"message": "rn0-1", "n": 7}"#, "-00ff"]) { bytes in
        let coder = MarkCoder()
        let mark = Mark(number: bytes.count, due: .microseconds(bytes.reduce(0) { $0 + Int($1) }))
        let text = Array(coder.text(of: mark).utf8)
        func found(in message: [UInt8]) -> [Mark] {
            var marks: [Mark] = []
            message.withUnsafeBytes { coder.forEach(in: $0) { marks.append($0) } }
            return marks
        }
        let start = Array(text.prefix(bytes.count % text.count))
        try require(found(in: bytes + start + text + bytes + text) == [mark], "a mark is found once, anywhere")
        try require(found(in: start + bytes).allSatisfy { $0 == mark }, "a changed mark is no other mark")
    }

    /// The bytes as a stored report, which is then shown, compared and merged.
    static let reports: FuzzTarget = FuzzTarget("reports", seeds: [Benchmark.Kind.sse, .chat, .feed].map(report)) {
        bytes in
        _ = try? ReportComparison(old: Data(bytes), new: Data(report(of: .chat).utf8)).description
        guard let read = try? BenchmarkReport(json: Data(bytes)) else { return }
        _ = (read.description, read.html(title: "t"), try? read.check())
        var other = read
        other.runID = "other"
        _ = try? BenchmarkReport(merging: [read, other]).json
        try require(!read.json.isEmpty, "a report that was read can be written")
    }

    private static func report(of kind: Benchmark.Kind) -> String {
        var report = BenchmarkReport(kind: kind, settings: BenchmarkReport.Settings(connections: 2, rate: 4))
        report.startedAt = Date(timeIntervalSince1970: 1e9)
        report.elapsed = .seconds(1)
        report.total = Work(completed: 1, errors: 1)
        report.timeline.add(report.total, latency: .milliseconds(3), at: .zero)
        report.latency.record(.milliseconds(3))
        return report.json
    }

    private static func requireJSON(from options: ChatOptions, count: Int, merging extras: Data? = nil) async throws {
        let request = Request.post("http://a.test/v1/chat/completions", body: extras.map { .bytes($0, type: nil) })
        guard let workload = try? await ChatWorkload(options, for: request, seed: 1) else { return }
        for number in 0..<count {
            let first = try workload.conversation(number)
            for body in [first.body, first.next(after: "\"")?.body].compactMap(\.self) {
                try require(body.withUnsafeBytes { JSONView($0)?.kind == .object }, "each request is a JSON object")
            }
        }
    }
}
