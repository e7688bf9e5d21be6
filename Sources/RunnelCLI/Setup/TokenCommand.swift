import Glibc
import RunnelKit

/// A shell command that prints a bearer token. It shares standard error, and does not get standard input.
struct TokenCommand: Sendable {
    private static let outputLimit: Int = 1 << 20

    let line: String

    func run() async throws -> Token {
        let (child, output): (pid_t, File) = try start()
        var printed: Data = Data()
        do {
            for try await chunk in FileChunks(output) {
                printed += chunk
                guard printed.count <= Self.outputLimit else {
                    throw failure("printed more than \(Self.outputLimit.asSize)")
                }
            }
        } catch {
            kill(child, SIGKILL)
            waitpid(child, nil, 0)
            throw error
        }
        let status: Int32 = try await Blocking.run {
            var status: Int32 = 0
            while waitpid(child, &status, 0) < 0, errno == EINTR {}
            return status
        }
        guard status == 0 else { throw failure(status & 0x7F == 0 ? "ended with exit \(status >> 8)" : "was killed") }
        let lines: [String] = TextFile.lines(in: printed).map(\.trimmed).filter { !$0.isEmpty }
        guard lines.count == 1 else { throw failure(lines.isEmpty ? "printed no token" : "printed more than one line") }
        return Token(access: lines[0])
    }

    private func start() throws -> (child: pid_t, output: File) {
        var ends: [Int32] = [-1, -1]
        guard pipe(&ends) == 0 else { throw failure("could not start: \(systemMessage(for: errno))") }
        defer { close(ends[1]) }
        for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
        let output: File = File(owning: ends[0], name: "the token command's output")

        var actions: posix_spawn_file_actions_t = posix_spawn_file_actions_t()
        posix_spawn_file_actions_init(&actions)
        defer { posix_spawn_file_actions_destroy(&actions) }
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO)

        // The child would inherit the signals that this thread blocks, and those that the command ignores.
        var attributes: posix_spawnattr_t = posix_spawnattr_t()
        var (none, ignored): (sigset_t, sigset_t) = (sigset_t(), sigset_t())
        for number in [SIGPIPE, SIGXFSZ] { sigaddset(&ignored, number) }
        posix_spawnattr_init(&attributes)
        defer { posix_spawnattr_destroy(&attributes) }
        posix_spawnattr_setsigmask(&attributes, &none)
        posix_spawnattr_setsigdefault(&attributes, &ignored)
        posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))

        let words: [UnsafeMutablePointer<CChar>?] = ["sh", "-c", line].map { (word: String) in strdup(word) }
        defer { for word in words { free(word) } }
        var child: pid_t = 0
        let code: Int32 = posix_spawn(&child, "/bin/sh", &actions, &attributes, words + [nil], environ)
        guard code == 0 else { throw failure("could not start: \(systemMessage(for: code))") }
        return (child, output)
    }

    /// The line itself is not shown, since it may hold a secret.
    private func failure(_ problem: String) -> Failure {
        Failure(exitCode: .cannotRead, sentence: "The command of --token-command \(problem).")
    }
}
