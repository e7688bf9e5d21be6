import RunnelKit

/// Shows the progress of some transfers at its own pace, whatever the pace of their reports.
final class ProgressDisplay: Sendable {
    private enum Style: String {
        case bar, plain, json, none

        var interval: Duration {
            switch self {
            case .bar: .milliseconds(100)
            case .json: .milliseconds(200)
            case .plain, .none: .seconds(3)
            }
        }
    }

    private struct State {
        var running: [Int: (progress: TransferProgress, time: Duration)] = [:]
        /// The transfers that have had a plain line, and so are owed a last one.
        var logged: Set<Int> = []
        var endedCount: Int = 0
        var endedBytes: Int64 = 0
    }

    /// More bars than this might not fit the terminal, and then could not be erased.
    private static let barLimit: Int = 12

    private let style: Style
    private let isAskedFor: Bool
    private let console: Console
    private let count: Int
    private let stopwatch: Stopwatch = Stopwatch()
    /// Locked while drawing too, so that no line can follow a transfer's last.
    private let state: Locked<State> = Locked(State())

    /// `style` is the value of `--progress`, and `count` the number of transfers.
    init(style: String?, console: Console, count: Int = 1) {
        let asked: Style? = style.flatMap(Style.init)
        self.style = asked ?? (console.isSilent ? .none : console.isTerminal ? .bar : .plain)
        isAskedFor = asked != nil
        self.console = console
        self.count = count
    }

    /// Shows progress while `work` runs.
    func show<Result>(_ work: () async throws -> Result) async throws -> Result {
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask { [self] in
                while (try? await Task.sleep(for: style.interval)) != nil { state.withLock { draw(&$0) } }
                if style == .bar { console.show(bars: []) }
            }
            defer { group.cancelAll() }
            return try await work()
        }
    }

    func update(_ progress: TransferProgress, of index: Int = 0) {
        let name: String = ProgressLine.name(of: progress)
        state.withLock { state in
            state.running[index] = (progress, stopwatch.elapsed)
            switch progress.phase {
            case .resuming: console.note("Resuming \(name) at \(progress.completed.asSize).")
            case .startingOver: console.note("\(progress.reason ?? "") Starting \(name) over.")
            case .waiting: console.note("\(progress.reason ?? "") Trying \(name) again.")
            case .finished:
                finish(index, progress, state: &state)
                if let reason = progress.reason { console.note(reason) }
            default: break
            }
        }
    }

    /// One of several transfers is over, whether or not it succeeded.
    func end(_ index: Int) {
        state.withLock { state in
            state.running[index] = nil
            state.endedCount += 1
        }
    }

    private func finish(_ index: Int, _ progress: TransferProgress, state: inout State) {
        state.running[index] = nil
        state.endedBytes += progress.completed
        let line: ProgressLine = ProgressLine(progress)
        switch style {
        case .bar where count == 1:
            console.show(bars: [])
            console.line(line.bar(width: console.width))
        case .json: console.line(line.json)
        case .plain where state.logged.remove(index) != nil || isAskedFor: console.line(line.plain)
        case .bar, .plain, .none: break
        }
    }

    private func draw(_ state: inout State) {
        let now: Duration = stopwatch.elapsed
        let lines: [ProgressLine] = state.running.sorted { $0.key < $1.key }.map {
            ProgressLine($1.progress, isStalled: now - $1.time > .seconds(3))
        }
        switch style {
        case .bar:
            let width: Int = console.width
            let isConnecting: Bool = lines.isEmpty && count == 1 && state.endedBytes == 0 && now > .milliseconds(500)
            let last: [String] = count > 1 ? [total(state)] : isConnecting ? ["connecting"] : []
            console.show(
                bars: lines.prefix(Self.barLimit).map { $0.bar(width: width) }
                    + last.map { String($0.prefix(width - 1)) })
        case .json:
            for line in lines { console.line(line.json) }
        case .plain:
            state.logged.formUnion(state.running.keys)
            for text in lines.map(\.plain) + (count > 1 ? [total(state)] : []) { console.line(text) }
        case .none:
            break
        }
    }

    private func total(_ state: State) -> String {
        let bytes: Int64 = state.running.values.reduce(state.endedBytes) { $0 + $1.progress.completed }
        let rate: Int64 = Int64(Double(bytes) / max(stopwatch.elapsed.inSeconds, 0.001))
        let current: Int64 = state.running.values.reduce(0) {
            $0 + (Int64(exactly: $1.progress.bytesPerSecond.rounded()) ?? 0)
        }
        return
            "total: \(state.endedCount) of \(count) files, \(bytes.asSize), \((current > 0 ? current : rate).asSize)/s"
    }
}
