import RunnelKit

/// A shell command that prints a bearer token.
struct TokenCommand: Sendable {
    private static let outputLimit: Int = 1 << 20

    let line: String

    func run() async throws -> Token {
        let (child, output) = try start()
        var printed = Data()
        do {
            for try await chunk in FileChunks(output) {
                printed += chunk
                guard printed.count <= Self.outputLimit else {
                    throw failure("printed more than \(Self.outputLimit.asSize)")
                }
            }
        } catch {
            child.kill()
            _ = try await child.wait {}
            throw error
        }
        let status = try await child.wait { child.kill() }
        try Task.checkCancellation()
        if let problem = status.problem { throw failure(problem) }
        let lines = try TextFile.lines(in: printed, name: "the output of --token-command").map(\.trimmed).filter {
            !$0.isEmpty
        }
        guard lines.count == 1 else { throw failure(lines.isEmpty ? "printed no token" : "printed more than one line") }
        return Token(access: lines[0])
    }

    private func start() throws -> (ChildProcess, output: File) {
        do {
            return try ChildProcess.capturing(line)
        } catch {
            throw failure("could not start: \(systemMessage(for: error.code))")
        }
    }

    /// The line itself is not shown, since it may hold a secret.
    private func failure(_ problem: String) -> Failure {
        Failure(exitCode: .cannotRead, sentence: "The command of --token-command \(problem).")
    }
}
