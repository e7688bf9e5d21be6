import RunnelCore

extension BenchmarkReport {
    /// Reads a report that ``json`` has written, in this release or an earlier one.
    ///
    /// - Parameters:
    ///   - json: The report's bytes.
    ///   - name: What an error calls it.
    /// - Throws: `FileError` if it is no such report, has no version, or is of a later one.
    public init(json: Data, name: String = "the report") throws {
        self = try ReportFile(json, name: name).decode(BenchmarkReport.init)
    }

    private init(_ record: ReportRecord) throws {
        let stored = record.settings
        guard let kind = Benchmark.Kind.all.first(where: { $0.name == stored.kind }) else {
            throw InvalidValue(path: ["settings", "kind"])
        }
        let settings = Settings(
            url: stored.url, httpVersion: stored.protocol, chat: stored.chat?.wrappedValue, goals: stored.goals,
            ordinaryClientReason: stored.ordinaryClient, connections: stored.connections?.value,
            streams: record.version == 1 ? 1 : stored.streams?.value, rate: stored.rate?.value,
            threads: stored.threads.value, version: stored.runnel)
        self.init(kind: kind, settings: settings)
        startedAt = Date(timeIntervalSince1970: record.startedAt.value)
        elapsed = Duration(clampingSeconds: record.seconds.value)
        total = Work(
            completed: record.completed.value, errors: record.errors.value, bytes: Int64(record.bytes.value),
            wireBytes: Int64(record.wireBytes.value), events: record.events?.value ?? 0)
        inPeriod = record.periodWork
        errorsByCause = record.errorsByCause.mapValues(\.value)
        staleConnections = record.staleConnections.value
        notStarted = record.notStarted?.value ?? 0
        silentStreams = record.silentStreams?.value ?? 0
        unmatchedReplies = record.unmatchedReplies?.value ?? 0
        extraMessages = record.extraMessages?.value ?? 0
        isClientLimited = record.clientLimited ?? false
        runID = record.runId
        mergedRuns = record.mergedRuns ?? []
        timeline = try Timeline(record.timeline)
        byName = try (record.byName ?? [:]).mapValues {
            NamedFigures(completed: $0.completed.value, errors: $0.errors.value, latency: try Histogram($0.histogram))
        }
        goodCount = record.goodRequests?.wrappedValue?.value
        if kind == .feed { feed = try FeedFigures(record) }
        if kind == .chat { chat = try ChatFigures(record) }
        for distribution in Distribution.all(of: kind) {
            if let buckets = record.histograms[distribution.key] {
                self[keyPath: distribution.keyPath] = try Histogram(buckets)
            } else if record.version > 1 || distribution.key != Distribution.connect.key {
                throw InvalidValue(path: ["histograms", distribution.key])
            }
        }
    }
}

extension ReportRecord {
    fileprivate var periodWork: PeriodWork {
        func amount(_ rate: Measure?) -> Double { (rate?.value ?? 0) * seconds.value }
        return PeriodWork(
            completed: amount(perSecond), bytes: amount(bytesPerSecond), events: amount(eventsPerSecond),
            outputTokens: amount(outputTokensPerSecond), good: amount(goodputPerSecond?.wrappedValue))
    }
}

extension ChatFigures {
    fileprivate init(_ record: ReportRecord) throws {
        guard let output = record.outputTokens else { throw InvalidValue(path: ["outputTokens"]) }
        self.init(
            inputTokens: record.inputTokens?.wrappedValue?.value,
            cachedInputTokens: record.cachedInputTokens?.wrappedValue?.value, outputTokens: output.value,
            countsChunks: record.tokenSource == .chunks, unstreamed: record.unstreamed?.value ?? 0,
            shortAnswers: record.shortAnswers?.wrappedValue?.value)
    }
}

extension FeedFigures {
    fileprivate init(_ record: ReportRecord) throws {
        guard let lost = record.lost else { throw InvalidValue(path: ["lost"]) }
        self.init(
            subscribers: record.subscribers?.value ?? 0, subscriberErrors: record.subscriberErrors?.value ?? 0,
            lost: lost.value, repeated: record.repeated?.value ?? 0,
            reconnects: record.reconnects?.value ?? 0,
            timeline: try record.deliveryTimeline.map(Timeline.init) ?? Timeline())
    }
}

extension Histogram {
    fileprivate init(_ stored: ReportRecord.Buckets) throws {
        guard stored.buckets.allSatisfy({ $0.count == 2 && $0[0] >= 0 && $0[1] >= 0 }),
            stored.buckets.reduce(0, { $0 + Double($1[1]) }) <= Double(Count.limit)
        else { throw InvalidValue(path: ["histograms"]) }
        func time(_ nanoseconds: Measure) -> Duration {
            .nanoseconds(Int64(clampingRounded: nanoseconds.value)).clamped
        }
        self.init(
            buckets: stored.buckets.map { (.nanoseconds($0[0]), Int($0[1])) }, min: time(stored.minNs),
            mean: time(stored.meanNs), max: time(stored.maxNs))
    }
}

extension Timeline {
    fileprivate init(_ stored: ReportRecord.Steps) throws {
        let count = stored.completed.count
        let amounts = [stored.completed, stored.errors, stored.bytes, stored.events]
        let medians = stored.latencyP50Ms ?? Array(repeating: nil, count: count)
        let tails = stored.latencyP99Ms ?? medians
        guard stored.stepMs.value > 0, count <= Self.stepLimit, medians.count == count, tails.count == count,
            amounts.allSatisfy({ $0.count == count && $0.reduce(0) { $0 + abs(Double($1)) } <= Double(Count.limit) })
        else { throw InvalidValue(path: ["timeline"]) }
        func time(_ milliseconds: Measure) -> Duration { Duration(clampingSeconds: milliseconds.value / 1000) }
        let steps = (0..<count).map { index in
            Step(
                work: Work(
                    completed: stored.completed[index], errors: stored.errors[index], bytes: Int64(stored.bytes[index]),
                    events: stored.events[index]),
                storedMarks: medians[index].map { Marks(p50: time($0), p99: time(tails[index] ?? $0)) })
        }
        self.init(steps: steps, stepLength: Duration.milliseconds(stored.stepMs.value).clamped)
    }
}
