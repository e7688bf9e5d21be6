import CLinux
import Glibc
import RunnelKit

/// The shell command of `--exec`, which is run for each message or batch.
struct MessageCommand: Sendable {
    /// How long it has between SIGTERM and SIGKILL.
    private static let grace: Duration = .seconds(1)

    let line: String
    let timeLimit: Duration

    /// Throws unless the command exits 0 in time.
    func run(_ chunk: FeedChunk) async throws {
        try Task.checkCancellation()
        let child: ChildProcess
        do {
            let variables = ["RUNNEL_EVENT": chunk.type, "RUNNEL_ID": chunk.position, "RUNNEL_COUNT": "\(chunk.count)"]
            child = try ChildProcess(
                line, input: Self.file(holding: chunk.bytes), variables: variables, needsOwnGroup: timeLimit < .never)
        } catch let error as ChildProcess.StartFailure {
            throw failure("could not start: \(systemMessage(for: error.code))")
        }
        let place = chunk.position.isEmpty ? "" : ", at the position \(String(excerptOf: chunk.position.utf8))"
        let timeout: @Sendable () -> any Error = { failure("took longer than \(timeLimit.asText)\(place)") }
        let status = try await withTimeLimit(timeLimit, on: ContinuousClock(), timeout: timeout) {
            try await child.wait(endingWithin: Self.grace)
        }
        // A command that has caught the signal may exit 0 with its work half done.
        try Task.checkCancellation()
        if let problem = status.problem { throw failure(problem + place) }
    }

    /// A file in memory. With a pipe, a command that leaves its input unread could keep the writer waiting.
    private static func file(holding input: [UInt8]) throws -> File {
        guard Descriptors.canOpen(1) else { throw ChildProcess.StartFailure(code: EMFILE) }
        let descriptor = runnel_memory_file()
        guard descriptor >= 0 else { throw ChildProcess.StartFailure(code: errno) }
        let file = File(owning: descriptor, name: "the input of --exec")
        try file.write(input, at: 0)
        return file
    }

    /// The line itself is not shown, since it may hold a secret.
    private func failure(_ problem: String) -> Failure {
        Failure(
            exitCode: .commandFailed, sentence: "The command of --exec \(problem).",
            advice: "Fix the command, and run again; with --state, the next run starts with the same message.")
    }
}
