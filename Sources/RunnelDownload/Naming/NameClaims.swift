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

    private struct OutOfPatience: Error {}

    private let stopwatch: Stopwatch = Stopwatch()
    private let state: Condition<State> = Condition(State())

    func start(_ index: Int, guess: String) { state.update { $0.unnamed[index] = (guess, stopwatch.elapsed) } }

    func settle(_ index: Int) { state.update { $0.unnamed[index] = nil } }

    func claim(_ path: String, for index: Int) async throws {
        try await waitBriefly(forThoseBefore: index)
        let names: [String] = Self.taken(by: path.lastComponent)
        try await state.wait {
            !$0.unnamed.contains { $0.key < index && Self.taken(by: $0.value.guess).contains(where: names.contains) }
        }
        let paths: [String] = Self.taken(by: path)
        try state.update { state in
            state.unnamed[index] = nil
            guard paths.allSatisfy({ state.owners[$0] ?? index == index }) else {
                throw FileError(.unwritable, path, because: "another URL of the list has that name")
            }
            for path in paths { state.owners[path] = index }
        }
    }

    /// A download's partial file and journal take names too.
    private static func taken(by name: String) -> [String] {
        [name, PartialFile.path(for: name), PartialFile.journalPath(for: name)]
    }

    private func waitBriefly(forThoseBefore index: Int) async throws {
        while case let now = stopwatch.elapsed,
            let (other, entry) = state.read({
                $0.unnamed.first { $0.key < index && now - $0.value.since < Self.courtesy }
            })
        {
            do {
                try await withTimeLimit(
                    entry.since + Self.courtesy - now, on: ContinuousClock(), timeout: { OutOfPatience() }
                ) { [state] in
                    try await state.wait { $0.unnamed[other] == nil }
                }
            } catch is OutOfPatience {}
        }
    }
}
