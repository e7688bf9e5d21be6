import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// The command follows 10,000 messages through cuts, kills and rotations, beside another program that writes to its log.
@Suite(.serialized)
struct FeedChaosTests {
    private struct Stage {
        var random: SeededRandom
        var published: Int = 0
        var lastCut: Int = 0
        /// Opened to end the connection that has sent all that is published.
        var gate: Gate = Gate()
        var drainedConnections: Int = 0
    }

    /// A sanitizer makes each case slow, and one way to resume shows it all the threads and memory that the others would.
    private static let resumptions: [NumberedFeed.Resumption] =
        ProcessInfo.processInfo.environment["RUNNEL_SANITIZER"] == nil
        ? NumberedFeed.Resumption.allCases : [.sharedTimestamps]

    private let shell: Shell

    init() throws { shell = try Shell() }

    private func server(_ feed: NumberedFeed, _ command: MessageCommandKind, _ stage: Locked<Stage>) throws
        -> LoopbackServer
    {
        try LoopbackServer { request in
            let (numbers, ending): (Range<Int>, Reply.Fault) = stage.withLock { stage in
                let start = feed.start(after: request.since, in: stage.published)
                // Past all that was sent before, since connections that bring nothing new make the command wait.
                let cut = stage.lastCut + stage.random.number(2...700)
                stage.lastCut = min(cut, stage.published)
                if cut < stage.published { return (start..<cut, .cut) }
                stage.drainedConnections += 1
                return (start..<stage.published, .wait(stage.gate))
            }
            return command.reply(
                to: request, numbers.map { #"{"at":\#(feed.positions[$0]),"n":\#($0)}"# }, ending: ending)
        }
    }

    /// The lines of all logs, oldest first.
    private func lines() -> [Substring] {
        let names = shell.scratch.files.filter { $0.hasPrefix("old-") } + ["log"]
        return names.flatMap { ((try? shell.scratch.text($0)) ?? "").split(separator: "\n") }
    }

    private func waitForMessages(_ count: Int) async throws {
        try await waitUntil("\(count) messages are logged", timeout: .seconds(120)) {
            let end = String(utf8: (try? shell.scratch.data("log").suffix(50)) ?? Data())
            return end.split(separator: "\n").contains { Int($0) ?? -1 >= count - 1 }
        }
    }

    private func rotate(to name: String, _ random: inout SeededRandom) throws {
        let log = shell.scratch["log"]
        try shell.scratch.write(name, shell.scratch.data("log"))
        switch random.number(0...3) {
        case 0: try File(log, .append).truncate(to: 0)
        case 1: try File.remove(log)
        case 2: try File.move(log, to: shell.scratch[name])
        default:
            try File.move(log, to: shell.scratch[name])
            try shell.scratch.write("log", "")
        }
    }

    @Test(arguments: resumptions, MessageCommandKind.allCases)
    func theLogsHoldEachMessageOnce(resumption: NumberedFeed.Resumption, command: MessageCommandKind) async throws {
        let seed = "\(resumption)\(command)".utf8.reduce(0) { $0 + Int($1) }
        var random = SeededRandom(seed: seed)
        let feed = NumberedFeed(count: 10_000, resumption: resumption, seed: seed)
        let stage = Locked(Stage(random: random))
        let server = try server(feed, command, stage)
        let flags = "--cursor .at --cursor-param since --state state -o log --select .n --retry-delay 1ms -s"
        let arguments = [command.rawValue, server.url("/")] + flags.pieces(between: " ")

        /// Publishes up to `count`, and ends the connection that waits.
        func publish(_ count: Int) {
            stage.withLock { stage in
                stage.published = count
                stage.gate.open()
                stage.gate = Gate()
            }
        }

        publish(10)
        var child = try shell.start(arguments)
        var notes = 0
        func killAndRestart() async throws {
            #expect(try await child.finish(signal: SIGKILL).code == -SIGKILL)
            // A kill may have cut a line short, which the other program's line would join.
            if (try? shell.scratch.data("log"))?.last ?? .lineFeed == .lineFeed, random.number(0...1) == 0 {
                try File(shell.scratch["log"], .append).write(Data("note\n"))
                notes += 1
            }
            child = try shell.start(arguments)
        }

        for round in 1...8 {
            let before = stage.current.published
            let count = round * feed.count / 8
            if round == 1 { try await waitForMessages(before) }
            publish(count)
            try await waitForMessages(random.number(before + 1...count))
            if round == 1 || random.number(0...2) > 0 { try await killAndRestart() }
            try await waitForMessages(count)
            guard round.isMultiple(of: 2) else { continue }

            // A second connection of one process shows that it is between messages.
            for _ in 0..<2 {
                let connections = stage.current.drainedConnections
                publish(count)
                try await waitUntil("it reconnects", timeout: .seconds(120)) {
                    stage.current.drainedConnections > connections
                }
            }
            try rotate(to: "old-\(round)", &random)
            if random.number(0...1) == 0 { try await killAndRestart() }
        }
        try await child.finish(signal: SIGKILL)
        let logged = lines()
        #expect(logged.count { $0 == "note" } == notes)
        let isExact = logged.filter { $0 != "note" }.map { Int($0) } == Array(0..<feed.count)
        #expect(isExact, "\(logged.count - notes) lines")
    }

    /// The handler refuses each batch with a multiple of 997, and one call in every seven. It logs a batch in one write.
    @Test(arguments: MessageCommandKind.allCases)
    func onlyTheRunningBatchIsEverRepeated(command: MessageCommandKind) async throws {
        var random = SeededRandom(seed: command.rawValue.utf8.count)
        let feed = NumberedFeed(count: 3000, resumption: .sharedTimestamps, seed: 5)
        let stage = Locked(Stage(random: random, published: feed.count))
        let server = try server(feed, command, stage)
        let handler = """
            batch=$(cat)
            for n in $batch; do [ $((n % 997)) != 500 ] || exit 1; done
            [ -e refused ] || [ $(($$ % 7)) != 0 ] || { : >refused; exit 1; }
            rm -f refused
            echo $RUN $batch >>handled
            """
        let flags =
            "--cursor .at --cursor-param since --state state --select .n --retry-delay 1ms -s --batch 100 --batch-wait 50ms --exec-retry 2 --dead-letter bad"
        func batches() -> [(run: Int, numbers: [Int])] {
            ((try? shell.scratch.text("handled")) ?? "").split(separator: "\n").map { line in
                let numbers = line.split(separator: " ").compactMap { Int($0) }
                return (numbers.first ?? 0, Array(numbers.dropFirst()))
            }
        }

        for run in 1...6 {
            let arguments =
                [command.rawValue, server.url("/"), "--exec", "RUN=\(run)\n" + handler] + flags.pieces(between: " ")
            let child = try shell.start(arguments)
            let goal = run == 6 ? feed.count - 1 : run * 500 - random.number(0...200)
            try await waitUntil("\(goal) is handled", timeout: .seconds(120)) {
                batches().last?.numbers.last ?? 0 >= goal || child.hasEnded
            }
            #expect(try await child.finish(signal: SIGKILL).code == -SIGKILL)
        }

        let letters = try shell.scratch.data("bad").split(separator: .lineFeed).map { line in
            try JSONDecoder().decode([String: Int].self, from: JSONDecoder().decode(DeadLetter.self, from: line).data)[
                "n"]
        }
        let runs = Dictionary(grouping: batches(), by: \.run).sorted { $0.key < $1.key }.map {
            $0.value.flatMap(\.numbers)
        }
        var handled: Set<Int> = []
        for numbers in runs {
            #expect(numbers == Set(numbers).sorted())
            #expect(handled.intersection(numbers).allSatisfy { $0 > (handled.max() ?? 0) - 100 })
            handled.formUnion(numbers)
        }
        #expect(Set(letters) == [500, 1497, 2494])
        #expect(handled.count == feed.count - 3 && handled.isDisjoint(with: [500, 1497, 2494]))
    }
}
