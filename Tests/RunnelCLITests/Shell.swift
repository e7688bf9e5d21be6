import RunnelCore
import TestSupport

/// Runs the built command in a folder of its own.
struct Shell {
    /// Beside the test executable.
    private static let folder: String =
        URL(filePath: testExecutable).deletingLastPathComponent().path

    let scratch: Scratch

    init() throws { scratch = try Scratch() }

    /// Starts a shell line, with `runnel` on the path and `arguments` as `$1` and on.
    func start(script: String, _ arguments: [String] = []) throws -> Child {
        let path: String = Self.folder + ":" + (ProcessInfo.processInfo.environment["PATH"] ?? "")
        return try Child(
            script: script, arguments, in: scratch.root, environment: ["PATH": path, "HOME": scratch.root])
    }

    func start(_ arguments: [String]) throws -> Child { try start(script: "exec runnel \"$@\"", arguments) }

    @discardableResult
    func run(_ arguments: String...) async throws -> Child.Result { try await start(arguments).finish() }

    func run(script: String, _ arguments: String...) async throws -> Child.Result {
        try await start(script: script, arguments).finish()
    }
}

extension Child.Result {
    /// Whether it succeeded with exactly this output, and without a word.
    func prints(_ text: String) -> Bool { code == 0 && output.text == text && errors.isEmpty }

    func fails(_ expected: Int32, saying part: String) -> Bool { code == expected && errors.includes(part) }
}
