import Glibc
import RunnelCore

/// Standard error: notes, errors, and on a terminal the progress bars that stay below them.
final class Console: Sendable {
    private struct State {
        var isSilent: Bool = false
        var bars: [String] = []
    }

    let isTerminal: Bool

    private let usesColor: Bool
    private let state: Locked<State> = Locked(State())

    init() {
        let environment: [String: String] = ProcessInfo.processInfo.environment
        isTerminal = File.standardError.isTerminal && environment["TERM"] != "dumb"
        usesColor = isTerminal && environment["NO_COLOR", default: ""].isEmpty
    }

    var isSilent: Bool {
        get { state.withLock { $0.isSilent } }
        set { state.withLock { $0.isSilent = newValue } }
    }

    /// The terminal's width now, since it may be resized.
    var width: Int {
        var size: winsize = winsize()
        return ioctl(STDERR_FILENO, UInt(TIOCGWINSZ), &size) == 0 && size.ws_col > 0 ? Int(size.ws_col) : 80
    }

    /// Something worth knowing, unless `--silent`.
    func note(_ text: String) {
        if !isSilent { line("runnel: " + text) }
    }

    /// Something that a flag asked for.
    func line(_ text: String) {
        redraw(above: ControlEscaper.escape(text) + "\n")
    }

    func report(_ failure: Failure) {
        guard let sentence = failure.sentence else { return }
        let name: String = usesColor ? "\u{1B}[1;31mrunnel:\u{1B}[0m " : "runnel: "
        redraw(
            above: name + ControlEscaper.escape(sentence + (failure.detail.map { "\n" + $0 } ?? "")) + "\n", bars: [])
    }

    /// Replaces the bars. Each must fit the width, or it could not be erased.
    func show(bars: [String]) {
        redraw(above: "", bars: bars)
    }

    /// Lets standard output, which may be the same terminal, write a line above the bars.
    func withBarsHidden(_ write: () throws -> Void) rethrows {
        try state.withLock { state in
            Self.put(Self.erasing(state.bars))
            defer { Self.put(state.bars.joined(separator: "\n")) }
            try write()
        }
    }

    private func redraw(above text: String, bars: [String]? = nil) {
        state.withLock { state in
            Self.put(Self.erasing(state.bars) + text + (bars ?? state.bars).joined(separator: "\n"))
            state.bars = bars ?? state.bars
        }
    }

    private static func erasing(_ bars: [String]) -> String {
        bars.isEmpty ? "" : "\r" + String(repeating: "\u{1B}[A", count: bars.count - 1) + "\u{1B}[J"
    }

    /// With standard error gone there is nobody left to tell.
    private static func put(_ text: String) { try? File.standardError.write(Array(text.utf8)) }
}
