import RunnelKit

/// A shell command that is run for what it prints: a token, or the messages of a login.
struct PrintingCommand: Sendable {
    /// A feed that has been open tries again after it.
    struct RunFailure: TransientError, CustomStringConvertible {
        let description: String
    }

    private static let outputLimit: Int = 1 << 20
    private static let timeLimit: Duration = .seconds(120)

    let line: String
    let option: Option

    func token() async throws -> Token {
        let lines = try await lines().map(\.trimmed).filter { !$0.isEmpty }
        guard lines.count == 1 else { throw failure(lines.isEmpty ? "printed no token" : "printed more than one line") }
        return Token(access: lines[0])
    }

    /// The lines that are not empty, if the command succeeds. `variables` join its environment.
    func lines(variables: [String: String] = [:]) async throws -> [String] {
        let printed = try await withTimeLimit(
            Self.timeLimit, on: ContinuousClock(), timeout: { failure("took longer than \(Self.timeLimit.asText)") }
        ) { try await run(variables: variables) }
        return try TextFile.lines(in: printed, name: "the output of \(option.flag)").filter { !$0.isEmpty }
    }

    private func run(variables: [String: String]) async throws -> Data {
        let (child, output) = try start(variables: variables)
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
        return printed
    }

    private func start(variables: [String: String]) throws -> (ChildProcess, output: File) {
        do {
            return try ChildProcess.capturing(line, variables: variables)
        } catch {
            throw failure("could not start: \(systemMessage(for: error.code))")
        }
    }

    /// The line itself is not shown, since it may hold a secret.
    private func failure(_ problem: String) -> RunFailure {
        RunFailure(description: "The command of \(option.flag) \(problem).")
    }
}
