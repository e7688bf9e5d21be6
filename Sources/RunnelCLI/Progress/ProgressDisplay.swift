import RunnelKit

/// Shows a transfer's progress at its own pace, whatever the pace of the reports.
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

    private let style: Style
    private let console: Console
    private let stopwatch: Stopwatch = Stopwatch()
    private let latest: Locked<(progress: TransferProgress, time: Duration)?> = Locked(nil)
    /// Whether a plain line has been shown, so that a last one is owed.
    private let owesLastLine: Locked<Bool>

    /// `style` is the value of `--progress`.
    init(style: String?, console: Console) {
        let automatic: Style = console.isSilent ? .none : console.isTerminal ? .bar : .plain
        self.style = style.flatMap(Style.init) ?? automatic
        self.console = console
        owesLastLine = Locked(style == Style.plain.rawValue)
    }

    /// Shows progress while `work` runs.
    func show<Result>(_ work: () async throws -> Result) async throws -> Result {
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask { [self] in
                while (try? await Task.sleep(for: style.interval)) != nil { draw() }
                if style == .bar { console.show(bars: []) }
            }
            defer { group.cancelAll() }
            return try await work()
        }
    }

    @Sendable func update(_ progress: TransferProgress) {
        latest.replace(with: progress.phase == .finished ? nil : (progress, stopwatch.elapsed))
        let name: String = ProgressLine.name(of: progress)
        switch progress.phase {
        case .resuming: console.note("Resuming \(name) at \(progress.completed.asSize).")
        case .startingOver: console.note("\(progress.reason ?? "") Starting \(name) over.")
        case .waiting: console.note("\(progress.reason ?? "") Trying again.")
        case .finished: finish(ProgressLine(progress))
        default: break
        }
    }

    /// The lock is held throughout, so that no line can follow the last one.
    private func draw() {
        latest.withLock { latest in
            guard let (progress, time) = latest else { return }
            let line: ProgressLine = ProgressLine(progress, isStalled: stopwatch.elapsed - time > .seconds(3))
            switch style {
            case .bar: console.show(bars: [line.bar(width: console.width)])
            case .json: console.line(line.json)
            case .plain:
                owesLastLine.replace(with: true)
                console.line(line.plain)
            case .none: break
            }
        }
    }

    private func finish(_ line: ProgressLine) {
        switch style {
        case .bar: console.line(line.bar(width: console.width))
        case .json: console.line(line.json)
        case .plain where owesLastLine.current: console.line(line.plain)
        case .plain, .none: break
        }
    }
}
