import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelBench

/// Each kind, on each path, against servers whose true figures are known.
///
/// A server holds each operation until the next whole second of a manual clock, which moves once all four are held.
struct TruthTests {
    enum Behaviour: CaseIterable {
        case steady
        /// It answers nothing after the fourth second.
        case stalling
        /// It never answers the first operation, and so starves one connection.
        case starving
        /// It fails every other operation at once.
        case failingFast
    }

    private final class Server: Sendable {
        private struct State {
            var arrivalCount: Int = 0
            var heldCount: Int = 0
            var failedCount: Int = 0
            var gate = Gate()
        }

        private static let stream: [String] = [
            #"data: {"choices":[{"delta":{"content":"a"}}]}"# + "\n\n",
            #"data: {"choices":[{"delta":{"content":"b"},"finish_reason":"stop"}],"usage":{"completion_tokens":5}}"#
                + "\n\ndata: [DONE]\n\n",
        ]

        private let behaviour: Behaviour
        private let state = Locked(State())

        init(_ behaviour: Behaviour) { self.behaviour = behaviour }

        var heldCount: Int { state.current.heldCount }
        var failedCount: Int { state.current.failedCount }

        func reply(to request: RecordedRequest, of kind: Benchmark.Kind) -> Reply {
            guard kind != .ws else {
                return .webSocket(for: request) { [self] peer in
                    while let message = try peer.receive(), let gate = admit() {
                        try peer.stall(until: gate)
                        try peer.send(message)
                    }
                }
            }
            let answer: Reply = kind == .sse || kind == .chat ? .events(Self.stream) : .data(Data(count: 64))
            return admit().map { answer.fault(.wait($0), at: .head(after: 0)) } ?? .text(status: 500)
        }

        /// Answers what is held.
        func tick() {
            state.withLock { state in
                state.gate.open()
                state.gate = Gate()
                state.heldCount = behaviour == .starving ? 1 : 0
            }
        }

        /// What the operation waits for; `nil` if it fails.
        private func admit() -> Gate? {
            state.withLock { state in
                state.arrivalCount += 1
                if behaviour == .failingFast, state.arrivalCount % 2 == 1 {
                    state.failedCount += 1
                    return nil
                }
                state.heldCount += 1
                return behaviour == .starving && state.arrivalCount == 1 ? Gate() : state.gate
            }
        }
    }

    private static let kinds: [(Benchmark.Kind, Path)] =
        Benchmark.Kind.all.filter { $0 != .feed }.flatMap { kind in
            (kind == .ws ? [.fast] : Path.allCases).map { (kind, $0) }
        }

    @Test(arguments: kinds, Behaviour.allCases)
    func theReportMatchesTheTruth(way: (kind: Benchmark.Kind, path: Path), behaviour: Behaviour) async throws {
        let (kind, clock, model) = (way.kind, ManualClock(), Server(behaviour))
        let server = try LoopbackServer { model.reply(to: $0, of: kind) }
        let succeeded = Locked(0)
        let run = Benchmark(kind) {
            ($0.connections, $0.size, $0.duration, $0.grace) = (4, 64, .seconds(6.5), .seconds(2.5))
            $0.onOperation = { if $0.errorCause == nil { succeeded.withLock { $0 += 1 } } }
        }.start(on: way.path.adapting(server.client(clock: clock)))
        let answeredSeconds = behaviour == .stalling ? 4 : 7
        for _ in 0..<answeredSeconds {
            try await waitUntil("each connection is held") { model.heldCount == 4 }
            clock.advance(by: .seconds(1))
            model.tick()
        }
        let width = behaviour == .starving ? 3 : 4
        let hungCount = [.stalling: 4, .starving: 1][behaviour] ?? 0
        if hungCount > 0 {
            try await waitUntil("all else has ended") {
                succeeded.current == width * answeredSeconds && model.heldCount == hungCount
            }
            clock.advance(by: .seconds(9 - answeredSeconds))
        }
        let report = try await run.value
        withExtendedLifetime(server) {}

        let causes = ["unfinished": hungCount, kind == .ws ? "cut" : "500": model.failedCount].filter { $1 > 0 }
        #expect(report.errorsByCause == causes && report.path == way.path && report.elapsed == .seconds(6.5))
        #expect(await (report.verdict() == nil) == (behaviour == .steady))
        #expect(report.latency.min == .seconds(1), "Fast failures are in no latency.")
        #expect(report.latency.max == .seconds([.stalling: 5, .starving: 9][behaviour] ?? 1))
        #expect(report.latency.count == report.completed + hungCount)

        let rate = Double(width) * min(Double(answeredSeconds), 6.5) / 6.5
        // These count as they come, and what comes at the seventh second is too late.
        let arrivalRate = Double(width * min(answeredSeconds, 6)) / 6.5
        guard kind != .sse, kind != .download else {
            // Once their heads have come, the last are not waited for.
            #expect((width * min(answeredSeconds, 6)...width * answeredSeconds).contains(report.completed))
            #expect(abs((kind == .sse ? report.eventsPerSecond / 3 : report.bytesPerSecond / 64) - arrivalRate) < 1e-9)
            return
        }
        #expect(report.completed == width * answeredSeconds && abs(report.perSecond - rate) < 1e-9)
        if kind == .http || kind == .ws { #expect(abs(report.bytesPerSecond - 64 * rate) < 1e-6) }
        if kind == .upload { #expect(report.bytes == 64 * Int64(report.completed)) }
        guard kind == .chat else { return }
        #expect(abs(report.outputTokensPerSecond - 5 * rate) < 1e-9)
        #expect(report.chat.timeToFirstToken.max == report.latency.max)
    }
}
