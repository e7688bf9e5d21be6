import RunnelCore

extension BenchmarkReport {
    /// The figures as one JSON object, with times in milliseconds. ``init(json:name:)`` reads it back.
    public var json: String { ReportFile.text(of: ReportRecord(self)) }
}

extension ReportRecord {
    init(_ report: BenchmarkReport) {
        let histograms = Distribution.all(of: report.kind).map { ($0.key, Buckets(report[$0])) }
        self.init(
            startedAt: Measure(report.startedAt.timeIntervalSince1970), settings: Settings(of: report),
            seconds: Measure(report.elapsed.inSeconds), completed: Count(report.completed),
            perSecond: Measure(report.perSecond), errors: Count(report.errors), errorRate: report.errorRate,
            errorsByCause: report.errorsByCause.mapValues(Count.init), bytes: Count(report.bytes),
            bytesPerSecond: Measure(report.bytesPerSecond), wireBytes: Count(report.total.wireBytes),
            staleConnections: Count(report.staleConnections), notStarted: Count(report.notStarted),
            clientLimited: report.isClientLimited, latencyMs: Percentiles(report.latency),
            connectMs: Percentiles(report.connectTime),
            byName: report.byName.isEmpty ? nil : report.byName.mapValues(Named.init), timeline: Steps(report.timeline),
            histograms: Dictionary(histograms) { $1 }, runId: report.runID,
            mergedRuns: report.mergedRuns.isEmpty ? nil : report.mergedRuns)
        if report.kind.takesGoals {
            goodRequests = Nullable(wrappedValue: report.goodCount.map(Count.init))
            goodputPerSecond = Nullable(wrappedValue: report.goodputPerSecond.map(Measure.init))
        }
        switch report.kind {
        case .feed: addDeliveries(of: report)
        case .sse: addEvents(of: report)
        case .chat: addTokens(of: report)
        case .ws: (unmatchedReplies, extraMessages) = (Count(report.unmatchedReplies), Count(report.extraMessages))
        default: break
        }
    }

    private mutating func addEvents(of report: BenchmarkReport) {
        events = Count(report.events)
        eventsPerSecond = Measure(report.eventsPerSecond)
        silentStreams = Count(report.silentStreams)
        firstEventMs = Percentiles(report.firstEvent)
        gapMs = Percentiles(report.gap)
    }

    private mutating func addDeliveries(of report: BenchmarkReport) {
        let feed = report.feed
        subscribers = Count(feed.subscribers)
        subscriberErrors = Count(feed.subscriberErrors)
        published = Count(report.completed)
        delivered = Count(feed.delivered)
        lost = Count(feed.lost)
        repeated = Count(feed.repeated)
        reconnects = Count(feed.reconnects)
        lagMs = Percentiles(feed.lag)
        deliveryTimeline = Steps(feed.timeline)
    }

    private mutating func addTokens(of report: BenchmarkReport) {
        let chat = report.chat
        settings.chat = Nullable(wrappedValue: report.settings.chat)
        inputTokens = Nullable(wrappedValue: chat.inputTokens.map(Count.init))
        cachedInputTokens = Nullable(wrappedValue: chat.cachedInputTokens.map(Count.init))
        outputTokens = Count(chat.outputTokens)
        outputTokensPerSecond = Measure(report.outputTokensPerSecond)
        tokenSource = chat.countsChunks ? .chunks : .usage
        unstreamed = Count(chat.unstreamed)
        shortAnswers = Nullable(wrappedValue: chat.shortAnswers.map(Count.init))
        ttftMs = Percentiles(chat.timeToFirstToken)
        tpotMs = Percentiles(chat.timePerOutputToken)
        itlMs = Percentiles(chat.interTokenLatency)
    }
}

extension CapacityRecord {
    init(_ capacity: Capacity) {
        self.init(
            found: capacity.found.map { [capacity.search.unit.rawValue: $0] }, lowerBound: capacity.isLowerBound,
            goals: capacity.goals.summary, attain: capacity.attainment, runs: capacity.runs.map(ReportRecord.init),
            outcomes: capacity.outcomes)
    }
}

extension ReportRecord.Settings {
    fileprivate init(of report: BenchmarkReport) {
        let settings = report.settings
        self.init(
            kind: report.kind.name, url: settings.url, protocol: settings.httpVersion,
            connections: settings.connections.map(Count.init), streams: settings.streams.map(Count.init),
            rate: settings.rate.map(Measure.init), threads: Count(settings.threads),
            ordinaryClient: settings.ordinaryClientReason, runnel: settings.version, goals: settings.goals)
    }
}

extension ReportRecord.Percentiles {
    fileprivate init(_ times: Histogram) {
        func show(_ time: Duration) -> Double? { times.count > 0 ? time.inMilliseconds : nil }
        self.init(
            min: show(times.min), mean: show(times.mean), p50: show(times.percentile(50)),
            p90: show(times.percentile(90)), p95: show(times.percentile(95)), p99: show(times.percentile(99)),
            p999: show(times.percentile(99.9)), max: show(times.max))
    }
}

extension ReportRecord.Buckets {
    fileprivate init(_ times: Histogram) {
        func show(_ time: Duration) -> Measure { Measure(Double(time.inNanoseconds)) }
        self.init(
            minNs: show(times.min), meanNs: show(times.mean), maxNs: show(times.max),
            buckets: times.buckets.map { [$0.time.inNanoseconds, Int64($0.count)] })
    }
}

extension ReportRecord.Named {
    fileprivate init(_ figures: NamedFigures) {
        self.init(
            completed: Count(figures.completed), errors: Count(figures.errors), latencyMs: .init(figures.latency),
            histogram: .init(figures.latency))
    }
}

extension ReportRecord.Steps {
    fileprivate init(_ timeline: Timeline) {
        let work = timeline.steps.map(\.work)
        let marks = timeline.steps.map(\.marks)
        self.init(
            stepMs: Count(timeline.stepLength.inNanoseconds / 1_000_000), completed: work.map(\.completed),
            errors: work.map(\.errors), bytes: work.map { Int(clamping: $0.bytes) }, events: work.map(\.events),
            latencyP50Ms: marks.map { $0.map { Measure($0.p50.inMilliseconds) } },
            latencyP99Ms: marks.map { $0.map { Measure($0.p99.inMilliseconds) } })
    }
}
