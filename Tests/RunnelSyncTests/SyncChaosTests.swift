import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// The source and the folder change between runs of the command, and runs are killed.
struct SyncChaosTests {
    private let copy: Copy

    init() throws { copy = try Copy() }

    private func start(_ remote: Remote) throws -> Child {
        try copy.shell.start(script: "\(remote.variables) exec runnel sync \(remote.address) copy --delete -s")
    }

    @Test(arguments: Remote.Kind.allCases)
    func aKillCostsNoFinishedFileItsTransfer(kind: Remote.Kind) async throws {
        let remote = try Remote(kind, Copy.tree)
        remote.state.withLock { $0.trouble = { $0 == "b.bin" ? $2.fault(.stall, at: .body(after: 10)) : $2 } }
        let child = try start(remote)
        try await waitUntil("the others have arrived", timeout: .seconds(120)) { copy.files.count == 3 }
        try await child.finish(signal: SIGKILL)
        remote.state.withLock { ($0.trouble, $0.transfers, $0.files["a.txt"]) = ({ $2 }, [], Data("second")) }
        #expect(
            try await copy.sync(remote).succeeds("+b.bin", "~a.txt") && remote.takeTransfers() == ["a.txt", "b.bin"])
    }

    private static let seededKinds = Remote.Kind.allCases.enumerated().map { ($1, $0) }

    @Test(arguments: seededKinds)
    func successMeansACopyAndNoEditIsLost(kind: Remote.Kind, seed: Int) async throws {
        var random = SeededRandom(seed: seed)
        let remote = try Remote(kind, ["always": Data()])
        let paths = (0..<24).map { "\(["", "a/", "a/b/"][$0 % 3])\($0)" }
        var edits: [String: Data] = [:]
        var successCount = 0
        for round in 1...12 {
            for _ in 0..<10 {
                let data = Data("\(random.next())") + Data(count: random.pick([0, 0, 2000, 300_000]))
                remote.files[random.pick(paths)] = random.number(0...3) == 0 ? nil : data
            }
            if round % 3 == 1 { edits[random.pick(paths)] = Data("mine \(round)") }
            for (path, data) in edits where copy.files[path] != data { try copy.write(path, data) }
            if round % 3 == 0 {
                for path in edits.keys { try File.remove(path.inFolder(copy.root)) }
                edits = [:]
            }

            _ = remote.takeTransfers()
            let child = try start(remote)
            let killsAfter = round % 2 == 1 ? random.number(1...5) : .max
            try await waitUntil("it is time", timeout: .seconds(120)) {
                child.hasEnded || remote.state.withLock { $0.transfers.count } >= killsAfter
            }
            let result = try await child.finish(signal: SIGKILL)

            #expect(edits.allSatisfy { copy.files[$0] == $1 }, "round \(round)")
            let hasConflict = edits.keys.contains { remote.files[$0] != nil }
            #expect(
                result.code == -SIGKILL || result.code == (hasConflict ? 23 : 0), "round \(round): \(result.errors)")
            guard result.code == 0 else { continue }
            successCount += 1
            #expect(copy.files == remote.files.merging(edits) { $1 }, "round \(round)")
        }
        #expect(successCount >= 2)
    }
}
