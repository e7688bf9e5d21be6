import RunnelCore
import TestSupport
import Testing

@testable import RunnelStreaming

/// The machine alone, against simulated servers. A connection may be cut, and the reader killed, at any step.
struct FeedMachineTests {
    /// One life of a reader. Its saved place passes through the stored format.
    private struct Run {
        var machine: FeedMachine
        var reader = BatchReader()
        var givenCount: Int = 0

        init(at place: FeedPlace = FeedPlace(), target: String = "/?since=0") throws {
            var options = StreamOptions()
            options.positionParameter = "since"
            var processing = ProcessingOptions()
            processing.expectsJSON = true
            var rules = FeedRules(.lines, options: options, answering: .get(target), processing: processing)
            rules.positions = .inspected
            (rules.dropsReplays, rules.savesPosition, rules.reconnects) = (true, true, true)
            machine = FeedMachine(rules)
            let stored = try JSONEncoder().encode(PositionRecord(place, of: nil))
            load(machine.start(at: try JSONDecoder().decode(PositionRecord.self, from: stored).place))
        }

        mutating func connect() -> String {
            machine.beginConnection(now: Date(timeIntervalSince1970: 1_800_000_000))?.text ?? ""
        }

        mutating func load(_ lines: some Sequence<String>) {
            var batch = Batch()
            for line in lines { Data(line).withUnsafeBytes { batch.append(.line, data: $0) } }
            load(batch)
        }

        /// The next message that is handed out.
        mutating func take() -> String? {
            var text = ""
            let isTaken = reader.advance(&machine) { message in
                text = String(utf8: message.data)
                var inspection = Inspection(message.json?["wanted"].kind == .false ? .unwanted : .wanted)
                inspection.position = message.json?["at"].string
                return inspection
            }
            return isTaken ? text : nil
        }

        /// Handles a whole connection, and returns how many messages were handed out.
        @discardableResult
        mutating func handle(_ lines: [String]) -> Int {
            _ = connect()
            load(lines)
            var count = 0
            while take() != nil {
                machine.markHandled()
                count += 1
            }
            return count
        }

        private mutating func load(_ batch: Batch) {
            givenCount += batch.count
            reader.load(batch)
        }
    }

    private static func line(_ position: some CustomStringConvertible, _ body: Int = 0, isWanted: Bool = true) -> String
    {
        #"{"at":"\#(position)","wanted":\#(isWanted),"body":\#(body)}"#
    }

    @Test(arguments: SimulatedServer.Resumption.allCases, SimulatedServer.Positions.allCases)
    func eachMessageIsHandledOnceOrTheRunFails(
        resumption: SimulatedServer.Resumption, positions: SimulatedServer.Positions
    )
        throws
    {
        for seed in 0..<25 {
            var random = SeededRandom(seed: seed)
            var server = SimulatedServer(count: 150, resumption, positions, random: &random)
            var handled: [String] = []
            var damaged: [String] = []
            var saved = FeedPlace()
            var isComplete = false
            for _ in 0..<1000 where !isComplete {
                var run = try Run(at: saved)
                let damagedBefore = damaged.count

                /// Returns `false` if the reader is killed, or its handler fails.
                func drain() -> Bool {
                    defer { damaged += run.machine.takeFaults().compactMap(\.serverMessage) }
                    while let message = run.take() {
                        saved = run.machine.handledPlace
                        guard random.number(0...(handled.isEmpty ? 1 : 20)) > 0 else { return false }
                        handled.append(message)
                        run.machine.markHandled()
                        saved = run.machine.place
                        guard random.number(0...20) > 0 else { return false }
                    }
                    saved = run.machine.place
                    return random.number(0...10) > 0
                }

                var isAlive = drain()
                while isAlive, !run.machine.isOver {
                    server.published = min(server.messages.count, server.published + random.number(0...8))
                    let reply = server.reply(after: run.connect(), random: &random)
                    let isCut = random.number(0...2) > 0
                    var rest = reply.prefix(isCut ? random.number(0...reply.count) : .max)
                    while isAlive, !rest.isEmpty {
                        let size = random.number(1...10)
                        run.load(rest.prefix(size))
                        rest = rest.dropFirst(size)
                        isAlive = drain()
                    }
                    let isLast = !isCut && server.published == server.messages.count
                    run.machine.endConnection(
                        isLast ? .final : .failed(HTTPError.connectionLost("Cut.")), mayRetry: true)
                }
                guard isAlive else { continue }
                isComplete = true
                #expect(run.machine.tally.received == run.givenCount && run.machine.tally.pending == 0)
                #expect(((try? run.machine.verdict()) != nil) == (damaged.count == damagedBefore))
            }
            let wanted = server.messages.filter { $0.kind == .wanted }.map(\.text)
            let isExact = isComplete && handled == wanted
            #expect(isExact, "seed \(seed): \(handled.difference(from: wanted).prefix(3).map { $0 })")
            #expect(Set(damaged) == Set(server.messages.filter { $0.kind == .damaged }.map(\.text)), "seed \(seed)")
        }
    }

    @Test(arguments: NumberedFeed.Resumption.allCases)
    func longBacklogsAndSharedCountersAreHandledOnce(resumption: NumberedFeed.Resumption) throws {
        var random = SeededRandom(seed: 1)
        let feed = NumberedFeed(count: 3000, resumption: resumption, seed: 1)
        var run = try Run()
        var handled = 0
        for _ in 0..<200 where handled < feed.count {
            if random.number(0...2) == 0 { run = try Run(at: run.machine.place) }
            let start = feed.start(after: Int(run.connect()), in: feed.count)
            // That a counter is shared shows only in the second message.
            let end = min(feed.count, max(2, start, handled + random.number(-20...300)))
            run.load((start..<end).map { Self.line(feed.positions[$0], $0) })
            while let message = run.take() {
                try #require(message == Self.line(feed.positions[handled], handled))
                run.machine.markHandled()
                handled += 1
            }
        }
        #expect(handled == feed.count)
    }

    @Test func skippedMessagesDoNotPushOutDeliveredOnes() throws {
        var run = try Run()
        run.handle((1...5000).map { Self.line($0, isWanted: $0 <= 1001) })
        #expect(run.handle([Self.line(2), Self.line(1001)]) == 0 && run.handle([Self.line(1)]) == 1)
    }

    @Test func onlyTwoDifferentMessagesShareACounter() throws {
        var run = try Run(at: FeedPlace(position: "5"))
        run.handle([Self.line(5), Self.line(6), Self.line(6)])
        #expect(run.connect() == "6")
        run.handle([Self.line(6, 1)])
        #expect(run.connect() == "5")
    }

    @Test(arguments: [
        ("1700000000", "1699999999"), ("1700000000000", "1699999999999"), ("1700000000000000", "1699999999999999"),
        ("1700000000.25", "1699999999.25"), ("2024-03-01T00:00:00Z", "2024-02-29T23:59:59Z"),
        ("2025-01-01T00:00:00.5+01:00", "2024-12-31T23:59:59.5+01:00"),
        ("2024-03-01 00:00:00", "2024-02-29 23:59:59"),
        // These are no times: too early, too late, and only a day.
        ("978307199", "978307199"), ("1900000000", "1900000000"), ("2024-03-01", "2024-03-01"),
    ])
    func aFirstTimeIsResumedFromJustBeforeIt(position: String, asked: String) throws {
        var run = try Run()
        run.handle([Self.line(position)])
        #expect(run.connect() == asked)
    }

    @Test func oneMessageTooManyAtAPositionIsAnError() throws {
        var run = try Run()
        let crowd = (0...10_000).map { Self.line(1_700_000_000, $0) }
        #expect(run.handle(Array(crowd.prefix(9_999))) == 9_999)
        run = try Run(at: run.machine.place)
        #expect(run.handle(crowd) == 1)
        #expect(throws: StreamError.self) { try run.machine.verdict() }
    }

    @Test func aFilteredFirstMessageMovesThePositionOnlyIfTheFeedIsStuckAtIt() throws {
        var run = try Run(at: FeedPlace(position: "5"))
        let greeting = Self.line(100, isWanted: false)
        for (lines, position) in [([greeting, Self.line(6)], "6"), ([greeting], "6"), ([greeting], "100")] {
            run.handle(lines)
            #expect(run.machine.place.position == position)
        }
    }

    @Test func aBacklogBehindTheFirstGreetingIsKeptIfItsHandlerFails() throws {
        var run = try Run(target: "/")
        _ = run.connect()
        run.load([Self.line(6, isWanted: false), Self.line(1), Self.line(2)])
        #expect(run.take() == Self.line(1))
        run = try Run(at: run.machine.handledPlace, target: "/")
        #expect(run.take() == Self.line(1) && run.connect() == "1")
    }

    @Test func greetingsAndKeepAlivesThatRepeatAnIDDoNotShareIt() throws {
        var run = try Run(target: "/")
        for number in 0..<3 {
            run.handle([Self.line("k", number, isWanted: false), Self.line("k", number + 10, isWanted: false)])
            #expect(run.connect() == "k")
        }
    }

    @Test(arguments: [false, true])
    func aSharedFirstIDNeedsAServerThatStartsOver(startsOver: Bool) throws {
        var run = try Run(target: "/")
        let first = [Self.line("a", 1), Self.line("a", 2)]
        run.handle(first)
        #expect(run.connect() == "" && run.handle((startsOver ? first : []) + [Self.line("b")]) == (startsOver ? 1 : 0))
        #expect(run.machine.isOver == !startsOver)
    }

    @Test func anInclusiveServerDoesNotWalkATimeBackwards() throws {
        let start = 1_700_000_000
        var run = try Run(target: "/")
        run.handle([Self.line(start)])
        for count in [1, 0, 0] {
            let since = try #require(Int(run.connect()))
            #expect(since == start - 1 && run.handle((since...start).map { Self.line($0) }) == count)
        }
    }
}
