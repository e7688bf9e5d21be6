import CLinux
import Glibc
import RunnelCore

/// The shell command of `--exec`, which is run for each message.
struct MessageCommand: Sendable {
    let line: String

    /// Throws unless the command exits 0.
    func run(input: [UInt8], type: String, position: String) async throws {
        try Task.checkCancellation()
        let child: ChildProcess
        do {
            child = try ChildProcess(
                line, input: Self.file(holding: input), variables: ["RUNNEL_EVENT": type, "RUNNEL_ID": position])
        } catch let error as ChildProcess.StartFailure {
            throw failure("could not start: \(systemMessage(for: error.code))")
        }
        let status = try await child.wait { child.kill(SIGTERM) }
        // A command that has caught the signal may exit 0 with its work half done.
        try Task.checkCancellation()
        guard let problem = status.problem else { return }
        throw failure(position.isEmpty ? problem : "\(problem), at the position \(String(excerptOf: position.utf8))")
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
