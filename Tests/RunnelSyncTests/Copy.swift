import RunnelKit
import TestSupport

/// A folder that tests copy into.
struct Copy {
    struct Outcome {
        /// Each is a sign, `+`, `~` or `-`, and a path.
        var changes: Set<String> = []
        var error: (any Error)?

        var kind: SyncError.Kind? { (error as? SyncError)?.kind }
        var failures: [(path: String, error: any Error)] { (error as? SyncError)?.failures ?? [] }
        /// The files that were left alone as local work.
        var conflicts: [String] { failures.filter { ($0.error as? FileError)?.kind == .exists }.map(\.path) }

        func succeeds(_ expected: String...) -> Bool { error == nil && changes == Set(expected) }
    }

    static let tree: [String: Data] = [
        "a.txt": Data("first"), "b.bin": .noise(5000), "sub/c é+&.json": Data("{}"), "sub/deep/d.part": Data(),
    ]

    let shell: Shell
    let client = Client(transport: CurlTransport.isolated())

    init() throws { shell = try Shell() }

    var root: String { shell.scratch["copy"] }

    var files: [String: Data] {
        let names = shell.scratch.files.filter { $0.hasPrefix("copy/") && !$0.hasPrefix("copy/.runnel-sync") }
        return Dictionary(names.map { (String($0.dropFirst(5)), (try? shell.scratch.data($0)) ?? Data()) }) { $1 }
    }

    func write(_ path: String, _ data: Data) throws {
        try File.makeFolder(File.folder(of: path.inFolder(root)))
        try shell.scratch.write("copy/" + path, data)
    }

    @discardableResult
    func sync(_ remote: Remote, _ adjust: (inout SyncOptions) -> Void = { _ in }) async throws -> Outcome {
        await sync(try remote.source(), adjust)
    }

    func sync(_ source: any SyncSource, _ adjust: (inout SyncOptions) -> Void = { _ in }) async -> Outcome {
        var options = SyncOptions()
        options.download.retry = .quick(0)
        adjust(&options)
        let lines = Locked<Set<String>>([])
        let signs: [SyncChange.Kind: String] = [.added: "+", .updated: "~", .deleted: "-"]
        let error = await thrown {
            _ = try await client.sync(source, to: root, options: options) { event in
                guard case .changes(let changes) = event else { return }
                lines.withLock { $0.formUnion(changes.map { (signs[$0.kind] ?? "") + $0.path }) }
            }
        }
        return Outcome(changes: lines.current, error: error)
    }

    /// A source of which this is a copy already.
    func filled(from kind: Remote.Kind) async throws -> Remote {
        let remote = try Remote(kind, Self.tree)
        if let error = try await sync(remote).error { throw error }
        _ = remote.takeTransfers()
        return remote
    }
}
