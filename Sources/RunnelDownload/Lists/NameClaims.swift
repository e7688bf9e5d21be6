import RunnelCore

/// Gives each name of one list to one download.
///
/// Where two URLs suggest the same name, the later waits until the earlier has learnt its own, so that the same list
/// always gives the same files. Nothing else waits.
final class NameClaims: Sendable {
    /// One download's side of it.
    struct Claim: Sendable {
        fileprivate let claims: NameClaims
        fileprivate let index: Int
        fileprivate let guess: Key

        /// Also waits for a download whose working file has that path.
        func waitForTurn(at path: String) async throws {
            let key = Key(path)
            let stems = claims.reserve(stemsOf: path)
            try await claims.state.wait { [index] state in
                state.unnamed[key]?.first ?? index >= index && !stems.contains { state.working[$0] != nil }
            }
        }

        /// The working files for `path`, which are this download's until `release`.
        func workingFiles(for path: String) -> WorkingFiles {
            let key = Key(path)
            let isReserved = claims.state.update { state in
                guard !state.reserved.contains(key) else { return true }
                if let earlier = state.workingKeys.updateValue(key, forKey: index) { state.working[earlier] = nil }
                state.working[key] = index
                return false
            }
            return isReserved ? WorkingFiles(hiddenFor: path) : WorkingFiles(for: path)
        }

        /// The download's working files are gone, or at rest.
        func release() {
            claims.state.update { state in
                if let key = state.workingKeys.removeValue(forKey: index) { state.working[key] = nil }
            }
        }

        func isFree(_ path: String) -> Bool { claims.state.read { $0.owners[Key(path)] ?? index == index } }

        func take(_ path: String) throws {
            let key = Key(path)
            try claims.state.update { state in
                state.removeUnnamed(index, guess: guess)
                guard state.owners[key] ?? index == index else {
                    throw FileError(
                        .unwritable, path, because: "another URL of the list has that name", remedy: .keepPaths)
                }
                state.owners[key] = index
            }
        }

        /// The download is over, with or without a name.
        func settle() { claims.state.update { $0.removeUnnamed(index, guess: guess) } }
    }

    /// A 64-bit hash of a path, which keeps a long list small.
    fileprivate struct Key: Hashable {
        private let value: Int

        init(_ path: String) {
            value = path.withBytes { stem in
                var hasher = Hasher()
                // By components, since `./a//b` is `a/b`.
                hasher.combine(stem.first == UInt8(ascii: "/"))
                for component in stem.split(separator: UInt8(ascii: "/")) where !component.elementsEqual(".".utf8) {
                    hasher.combine(component.count)
                    hasher.combine(bytes: UnsafeRawBufferPointer(UnsafeBufferPointer(rebasing: component)))
                }
                return hasher.finalize()
            }
        }
    }

    private struct State {
        var owners: [Key: Int] = [:]
        /// The downloads that have no name yet, in order, by the name that their URLs suggest.
        var unnamed: [Key: [Int]] = [:]
        /// The paths whose usual working files have the name of another file of the list.
        var reserved: Set<Key> = []
        /// The downloads that are using the usual working files of a path, and the other way round.
        var working: [Key: Int] = [:]
        var workingKeys: [Int: Key] = [:]

        mutating func removeUnnamed(_ index: Int, guess: Key) {
            guard let rest = unnamed[guess]?.filter({ $0 != index }) else { return }
            unnamed[guess] = rest.isEmpty ? nil : rest
        }
    }

    private let state: Condition<State> = Condition(State())

    /// Keeps working files away from `path`. Returns the paths whose usual ones would have had it.
    @discardableResult
    fileprivate func reserve(stemsOf path: String) -> [Key] {
        let stems = WorkingFiles.suffixes.filter { path.utf8.suffix($0.utf8.count).elementsEqual($0.utf8) }
            .map { Key(String(utf8: path.utf8.dropLast($0.utf8.count))) }
        if !stems.isEmpty { state.update { $0.reserved.formUnion(stems) } }
        return stems
    }

    /// Notes a path that the list will need.
    func reserve(_ path: String) { reserve(stemsOf: path) }

    /// Call this for each download in the order of the list.
    func claim(for index: Int, guess: String) -> Claim {
        let key = Key(guess)
        reserve(guess)
        state.update { $0.unnamed[key, default: []].append(index) }
        return Claim(claims: self, index: index, guess: key)
    }
}
