import RunnelCore

/// Gives each name of one list to the earliest download that wants it.
///
/// A name is known only from a reply, so a download lets earlier ones speak first: for as long as it takes if their
/// URLs suggest the same name, and otherwise for a moment, so that one silent server does not hold up the list.
final class NameClaims: Sendable {
    private static let courtesy: Duration = .seconds(1)

    private struct State {
        var owners: [String: Int] = [:]
        /// The running downloads that have no name yet.
        var unnamed: [Int: (guess: String, since: Duration)] = [:]
    }

    private let stopwatch: Stopwatch = Stopwatch()
    private let state: Locked<State> = Locked(State())

    func start(_ index: Int, guess: String) {
        state.withLock { $0.unnamed[index] = (guess, stopwatch.elapsed) }
    }

    func settle(_ index: Int) {
        state.withLock { $0.unnamed[index] = nil }
    }

    func claim(_ path: String, for index: Int) async throws {
        while mustWait(index, name: path.lastComponent) {
            try await stopwatch.sleep(for: .microseconds(200))
        }
        let paths: [String] = Self.taken(by: path)
        try state.withLock { state in
            state.unnamed[index] = nil
            guard paths.allSatisfy({ state.owners[$0] ?? index == index }) else {
                throw FileError(.unwritable, path, because: "another URL of the list has that name")
            }
            for path in paths { state.owners[path] = index }
        }
    }

    /// A download's partial file and journal take names too.
    private static func taken(by name: String) -> [String] {
        [name, name + ".part", PartialFile.journalPath(for: name)]
    }

    private func mustWait(_ index: Int, name: String) -> Bool {
        func clashes(_ guess: String) -> Bool { Self.taken(by: guess).contains(where: Self.taken(by: name).contains) }
        let now: Duration = stopwatch.elapsed
        return state.withLock {
            $0.unnamed.contains { $0.key < index && (now - $0.value.since < Self.courtesy || clashes($0.value.guess)) }
        }
    }
}
