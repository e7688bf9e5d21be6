import RunnelCore

extension BenchmarkReport {
    static let marks: [(name: String, percent: Double)] = [("p50", 50), ("p90", 90), ("p99", 99), ("max", 100)]

    /// The figures as a table, with a histogram.
    var table: String {
        var lines = totals.map { $0.name.padded(toWidth: 13) + $0.value }
        if !distributions.isEmpty {
            lines += ["", "".padded(toWidth: 13) + Self.marks.map { $0.name.padded(toWidth: 11) }.joined()]
        }
        lines += distributions.map {
            $0.label.padded(toWidth: 13) + Self.marks(of: self[$0]).map { $0.padded(toWidth: 11) }.joined()
        }
        if !byName.isEmpty { lines += ["", nameRows.inColumns] }
        if let main = Distribution.ofOperations(of: kind).first(where: { self[$0].count > 0 }) {
            lines += ["", "\(main.label), from"] + Self.bars(of: self[main])
        }
        return lines.map(\.trimmedAtEnd).joined(separator: "\n")
    }

    /// One line for live progress.
    public var summary: String {
        guard elapsed > .zero else {
            return kind == .feed ? "\(feed.subscribers) subscribers; errors \(errors)" : "warming up"
        }
        // Messages that are on their way are not lost.
        let counts = counts.filter { $0.name != "lost" }
        return "\(elapsed.asText): " + counts.map { "\($0.name) \($0.value)" }.joined(separator: "; ")
    }

    static func marks(of times: Histogram) -> [String] {
        marks.map { times.count > 0 ? times.percentile($0.percent).asText : "-" }
    }

    /// The figures of each name in a mix, below their headings.
    var nameRows: [[String]] {
        [["name", "completed", "errors"] + Self.marks.map(\.name)]
            + byName.sorted { $0.key < $1.key }.map { name, figures in
                [ControlEscaper.escapeLine(name), "\(figures.completed)", "\(figures.errors)"]
                    + Self.marks(of: figures.latency)
            }
    }

    private static func bars(of times: Histogram) -> [String] {
        let bands = times.bands(limit: 10)
        let tallest = Double(bands.map(\.count).max() ?? 1)
        return bands.map { start, count in
            let bar = String(repeating: "#", count: Int((Double(count) / tallest * 40).rounded(.up)))
            return ("  " + start.asText).padded(toWidth: 13) + bar.padded(toWidth: 42) + "\(count)"
        }
    }

    /// The share of the requests that were due that have met their goals. Unlike the goodput, the wait at the end does not lower it.
    var goodShare: String {
        // Rounded down, so that a share just below a target does not seem to reach it.
        dueCount > 0 ? "\(((Double(goodCount ?? 0) * 1000 / Double(dueCount)).rounded(.down) / 10).asFigure)%" : "-"
    }

    /// The operations that the latency goals apply to. Those that never started are errors, except in version 1.
    var dueCount: Int { completed + errors + max(0, notStarted - errorsByCause[ErrorCause.unfinished, default: 0]) }

    var totals: [(name: String, value: String)] {
        var totals = counts + [("time", elapsed.asText)]
        let streams = settings.streams.flatMap { $0 > 1 ? ", up to \($0) streams on a connection" : nil } ?? ""
        if let version = settings.httpVersion {
            totals.append(("protocol", ControlEscaper.escapeLine(version) + streams))
        }
        if let reason = settings.ordinaryClientReason {
            totals.append(("client", "the ordinary one, because \(ControlEscaper.escapeLine(reason))"))
        }
        if isClientLimited { totals.append(("limited by", "perhaps this client, whose threads were busy")) }
        return totals
    }

    private var counts: [(name: String, value: String)] {
        let causes = errorsByCause.sorted(by: <).map { "\(ControlEscaper.escapeLine($0)): \($1)" }.joined(
            separator: ", ")
        var totals = kind == .feed ? deliveryCounts : [("completed", "\(completed), \(perSecond.asFigure)/s")]
        totals.append(("errors", causes.isEmpty ? "\(errors)" : "\(errors) (\(causes))"))
        if staleConnections > 0 {
            totals.append(("sent again", "\(staleConnections), after stale connections or refused streams"))
        }
        if notStarted > 0 { totals.append(("not started", "\(notStarted), because no connection was free")) }
        if kind == .sse { totals.append(("events", "\(events), \(eventsPerSecond.asFigure)/s")) }
        if silentStreams > 0 {
            totals.append(("silent", "\(silentStreams), with no event in the last half of the run"))
        }
        if kind == .chat {
            totals.append(
                (
                    chat.countsChunks ? "chunks out" : "tokens out",
                    "\(chat.outputTokens), \(outputTokensPerSecond.asFigure)/s"
                ))
            let cached = chat.cachedInputTokens.map { ", of which \($0) were cached" } ?? ""
            if let count = chat.inputTokens { totals.append(("tokens in", "\(count)\(cached)")) }
            if chat.unstreamed > 0 {
                totals.append(("unstreamed", "\(chat.unstreamed), whose content came in one chunk"))
            }
            if let count = chat.shortAnswers, count > 0 {
                totals.append(("short", "\(count), which ended before their length"))
            }
        }
        if let count = goodCount, let rate = goodputPerSecond {
            totals.append(("goodput", "\(count), \(rate.asFigure)/s, \(goodShare)"))
        }
        guard kind != .feed else { return totals }
        return totals + [("bytes", "\(bytes.asSize), \(Int64(clampingRounded: bytesPerSecond).asSize)/s")]
    }

    private var deliveryCounts: [(name: String, value: String)] {
        func failures(_ count: Int) -> String { count > 0 ? ", and \(count) failed" : "" }
        return [
            ("subscribers", "\(feed.subscribers)" + failures(feed.subscriberErrors)),
            ("published", "\(completed), \(perSecond.asFigure)/s" + failures(operationErrors)),
            ("delivered", "\(feed.delivered)"), ("lost", "\(feed.lost)"), ("repeated", "\(feed.repeated)"),
            ("reconnects", "\(feed.reconnects)"),
        ]
    }
}

extension String {
    fileprivate var trimmedAtEnd: String { String(reversed().drop { $0 == " " }.reversed()) }

    /// With spaces after it up to `width`, and at least one.
    fileprivate func padded(toWidth width: Int) -> String {
        self + String(repeating: " ", count: Swift.max(1, width - count))
    }
}

extension [[String]] {
    /// These rows, which are of one length, as text in columns.
    var inColumns: String {
        let widths = (first ?? []).indices.map { column in map { $0[column].count }.max() ?? 0 }
        return map { zip($0, widths).map { $0.padded(toWidth: $1 + 2) }.joined().trimmedAtEnd }.joined(separator: "\n")
    }
}
