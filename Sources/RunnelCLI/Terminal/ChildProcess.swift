import Glibc
import RunnelCore

/// A shell line that runs beside the command, and does not outlive it. It shares standard error, and has no input.
struct ChildProcess: Sendable {
    /// The `errno` of a start that failed.
    struct StartFailure: Error {
        let code: Int32
    }

    /// What `kill` takes for each child that has not been waited for.
    private static let running: Locked<Set<pid_t>> = Locked([])

    /// What it prints.
    let output: File

    private let id: pid_t
    /// Its process group, where it has its own; or else its ID.
    private let killTarget: pid_t

    init(_ line: String) throws(StartFailure) {
        var ends: [Int32] = [-1, -1]
        guard pipe(&ends) == 0 else { throw StartFailure(code: errno) }
        defer { close(ends[1]) }
        for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
        output = File(owning: ends[0], name: "the command's output")

        // A group of its own lets all that it starts be killed, but could not ask for a password on the terminal.
        let hasOwnGroup = (try? File("/dev/tty", .read)) == nil
        // Under the lock, so that `killAll` misses no child.
        let result = Self.running.withLock { running in
            let result = Self.spawn(line, output: ends[1], hasOwnGroup: hasOwnGroup)
            if case .success(let id) = result { running.insert(hasOwnGroup ? -id : id) }
            return result
        }
        id = try result.get()
        killTarget = hasOwnGroup ? -id : id
    }

    static func killAll() {
        running.withLock { for target in $0 { Glibc.kill(target, SIGKILL) } }
    }

    func kill() {
        Self.running.withLock { if $0.contains(killTarget) { Glibc.kill(killTarget, SIGKILL) } }
    }

    /// Returns the status that `waitpid` gives. Cancelling kills the child.
    func wait() async throws -> Int32 {
        try await withTaskCancellationHandler {
            try await Blocking.run {
                var status: Int32 = 0
                while waitpid(id, &status, 0) < 0, errno == EINTR {}
                Self.running.withLock { _ = $0.remove(killTarget) }
                return status
            }
        } onCancel: {
            kill()
        }
    }

    private static func spawn(_ line: String, output: Int32, hasOwnGroup: Bool) -> Result<pid_t, StartFailure> {
        var actions = posix_spawn_file_actions_t()
        posix_spawn_file_actions_init(&actions)
        defer { posix_spawn_file_actions_destroy(&actions) }
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)

        // The child would inherit the signals that this thread blocks, and those that the command ignores.
        var blocked = sigset_t()
        var restored = sigset_t()
        for number in [SIGPIPE, SIGXFSZ] { sigaddset(&restored, number) }
        var attributes = posix_spawnattr_t()
        posix_spawnattr_init(&attributes)
        defer { posix_spawnattr_destroy(&attributes) }
        posix_spawnattr_setsigmask(&attributes, &blocked)
        posix_spawnattr_setsigdefault(&attributes, &restored)
        let flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (hasOwnGroup ? POSIX_SPAWN_SETPGROUP : 0)
        posix_spawnattr_setflags(&attributes, Int16(flags))

        let words: [UnsafeMutablePointer<CChar>?] = ["sh", "-c", line].map { (word: String) in strdup(word) }
        defer { for word in words { free(word) } }
        var id: pid_t = 0
        let code = posix_spawn(&id, "/bin/sh", &actions, &attributes, words + [nil], environ)
        return code == 0 ? .success(id) : .failure(StartFailure(code: code))
    }
}
