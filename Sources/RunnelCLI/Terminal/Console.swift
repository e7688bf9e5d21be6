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
        isTerminal = File.standardError.isTerminal && ProcessInfo.processInfo.environment["TERM"] != "dumb"
        usesColor = isTerminal && ProcessInfo.processInfo.environment["NO_COLOR", default: ""].isEmpty
    }

    var isSilent: Bool {
        get { state.withLock { $0.isSilent } }
        set { state.withLock { $0.isSilent = newValue } }
    }

    /// The terminal's width now, since it may be resized.
    var width: Int {
        var size = winsize()
        return ioctl(STDERR_FILENO, UInt(TIOCGWINSZ), &size) == 0 && size.ws_col > 0 ? Int(size.ws_col) : 80
    }

    /// Something worth knowing, unless `--silent`.
    func note(_ text: String) {
        if !isSilent { line("runnel: " + text) }
    }

    /// Something that a flag asked for. It stays one line, whatever text of a server's it holds.
    func line(_ text: String) { lines([text]) }

    /// Lines that nothing else comes between.
    func lines(_ lines: [String]) { redraw(above: lines.map { ControlEscaper.escapeLine($0) + "\n" }.joined()) }

    func report(_ failure: Failure) {
        if let text = text(of: failure) { redraw(above: text, bars: []) }
    }

    /// Reports without the lock and only if standard error has room, since a write that is blocked may hold both.
    func reportWithoutWaiting(_ failure: Failure) {
        var output = pollfd(fd: STDERR_FILENO, events: Int16(POLLOUT), revents: 0)
        guard let text = text(of: failure), poll(&output, 1, 0) > 0 else { return }
        Self.put((isTerminal ? "\r\u{1B}[J" : "") + text)
    }

    private func text(of failure: Failure) -> String? {
        guard let message = failure.message else { return nil }
        let name = usesColor ? "\u{1B}[1;31mrunnel:\u{1B}[0m " : "runnel: "
        let lines = [name + ControlEscaper.escapeLine(message)] + (failure.detail.map(Self.lines) ?? [])
        return lines.joined(separator: "\n") + "\n"
    }

    /// A server's text is shown as it is, but indented if a line of it could pass for a note or for a line of `-v`.
    private static func lines(ofDetail detail: String) -> [String] {
        let lines = detail.split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r\n" }
            .map { ControlEscaper.escapeLine(String($0)) }
        let looksLikeOurs = lines.contains {
            $0.includes("runnel:") || ["> ", "< ", "! "].contains(where: $0.hasPrefix)
        }
        return looksLikeOurs ? lines.map { "  " + $0 } : lines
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
