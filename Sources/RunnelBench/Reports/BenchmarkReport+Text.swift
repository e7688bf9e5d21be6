import RunnelCore

extension BenchmarkReport {
    /// The figures as one JSON object, with times in milliseconds.
    public var json: String {
        func times(_ histogram: Histogram) -> String {
            "{"
                + Self.marks.map {
                    "\"\($0.name)\":\((histogram.percentile($0.percent).inSeconds * 1e6).rounded() / 1000)"
                }.joined(separator: ",") + "}"
        }
        var fields: [String] = [
            "\"completed\":\(completed)", "\"errors\":\(errors)", "\"seconds\":\(elapsed.inSeconds)",
            "\"per_second\":\(perSecond)",
            "\"bytes\":\(bytes)", "\"bytes_per_second\":\(bytesPerSecond)", "\"latency_ms\":\(times(latency))",
        ]
        if kind == .sse {
            fields += [
                "\"events\":\(events)", "\"events_per_second\":\(eventsPerSecond)",
                "\"first_event_ms\":\(times(firstEvent))", "\"gap_ms\":\(times(gap))",
            ]
        }
        return "{" + fields.joined(separator: ",") + "}"
    }

    /// The figures as a table, with a histogram.
    package var table: String {
        func pad(_ text: String, _ width: Int) -> String {
            text + String(repeating: " ", count: max(1, width - text.count))
        }
        var lines: [String] = totals.map { pad($0.name, 13) + $0.value }
        guard let main = distributions.first else { return lines.joined(separator: "\n") }
        lines += ["", pad("", 13) + Self.marks.map { pad($0.name, 11) }.joined()]
        lines += distributions.map { name, histogram in
            pad(name, 13) + Self.marks.map { pad(histogram.percentile($0.percent).asText, 11) }.joined()
        }
        let bands: [(start: Duration, count: Int)] = main.histogram.bands(limit: 10)
        let tallest: Int = bands.map(\.count).max() ?? 1
        lines += ["", "\(main.name), from"]
        lines += bands.map {
            pad("  " + $0.start.asText, 13)
                + pad(String(repeating: "#", count: ($0.count * 40 + tallest - 1) / tallest), 42) + "\($0.count)"
        }
        return lines.map(\.trimmedAtEnd).joined(separator: "\n")
    }

    /// One line for live progress.
    package var summary: String {
        "\(elapsed.asText): " + totals.dropLast().map { "\($0.name) \($0.value)" }.joined(separator: "; ")
    }

    static let marks: [(name: String, percent: Double)] = [("p50", 50), ("p90", 90), ("p99", 99), ("max", 100)]

    var totals: [(name: String, value: String)] {
        [("completed", "\(completed), \(perSecond.asFigure)/s"), ("errors", "\(errors)")]
            + (kind == .sse ? [("events", "\(events), \(eventsPerSecond.asFigure)/s")] : [])
            + [("bytes", "\(bytes.asSize), \(Int64(bytesPerSecond).asSize)/s"), ("time", elapsed.asText)]
    }

    /// Those that have records, the most telling first.
    var distributions: [(name: String, histogram: Histogram)] {
        [("first event", firstEvent), ("gap", gap), ("latency", latency)].filter { $0.1.count > 0 }
    }
}

extension String {
    fileprivate var trimmedAtEnd: String { String(reversed().drop { $0 == " " }.reversed()) }
}
