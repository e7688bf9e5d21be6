import CLinux
import Glibc
import RunnelCore

/// A shell line that runs beside the command, and does not outlive it. It shares standard error.
struct ChildProcess: Sendable {
    /// The `errno` of a start that failed.
    struct StartFailure: Error {
        let code: Int32
    }

    /// What `waitpid` says of a child that has ended.
    struct Status {
        fileprivate let raw: Int32

        /// Words such as "ended with exit 1"; `nil` after a success.
        var problem: String? {
            guard raw != 0 else { return nil }
            return raw & 0x7F == 0 ? "ended with exit \(raw >> 8)" : "was killed by signal \(raw & 0x7F)"
        }
    }

    /// What `kill` takes for each child that has not been waited for.
    private static let running: Locked<Set<pid_t>> = Locked([])
    /// A group of its own lets all that a child starts be killed, but could not ask for a password on the terminal.
    private static let hasTerminal: Bool = (try? File("/dev/tty", .read)) != nil

    private let id: pid_t
    /// Its process group, where it has its own; or else its ID.
    private let killTarget: pid_t

    /// Without `input` it has none, and without `output` it shares standard output. `variables` join its environment.
    init(
        _ line: String, input: File? = nil, output: File? = nil, variables: [String: String] = [:],
        needsOwnGroup: Bool = false
    )
        throws(StartFailure)
    {
        let getsOwnGroup = needsOwnGroup || !Self.hasTerminal
        // Under the lock, so that `killAll` misses no child.
        let result = Self.running.withLock { running in
            let result = Self.spawn(
                line, input: input, output: output, variables: variables, getsOwnGroup: getsOwnGroup)
            if case .success(let id) = result { running.insert(getsOwnGroup ? -id : id) }
            return result
        }
        id = try result.get()
        killTarget = getsOwnGroup ? -id : id
    }

    /// Starts a child, and returns it with a pipe of what it prints.
    static func capturing(_ line: String, variables: [String: String]) throws(StartFailure) -> (
        child: ChildProcess, output: File
    ) {
        var ends: [Int32] = [-1, -1]
        guard pipe(&ends) == 0 else { throw StartFailure(code: errno) }
        for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
        let files = ends.map { File(owning: $0, name: "the command's output") }
        return (try ChildProcess(line, output: files[1], variables: variables), files[0])
    }

    static func killAll() {
        running.withLock { for target in $0 { Glibc.kill(target, SIGKILL) } }
    }

    func kill(_ signal: Int32 = SIGKILL) {
        Self.running.withLock { if $0.contains(killTarget) { Glibc.kill(killTarget, signal) } }
    }

    /// Waits for the child's end. Cancelling asks it to end, and after `grace` makes it and all that it has started.
    func wait(endingWithin grace: Duration) async throws -> Status {
        let isEnding = Locked(false)
        return try await withTaskCancellationHandler {
            try await Blocking.run {
                // The child is left unreaped, so that its group's ID cannot be another's yet.
                var info = siginfo_t()
                while waitid(P_PID, id_t(id), &info, WEXITED | WNOWAIT) < 0, errno == EINTR {}
                if isEnding.current { kill() }
                return reap()
            }
        } onCancel: {
            isEnding.replace(with: true)
            kill(SIGTERM)
            Task.detached {
                try await Task.sleep(for: grace)
                kill()
            }
        }
    }

    /// Waits for the child's end, even if the task is cancelled. Then `onCancel` may hasten it.
    func wait(onCancel: @Sendable () -> Void) async throws -> Status {
        try await withTaskCancellationHandler {
            try await Blocking.run(reap)
        } onCancel: {
            onCancel()
        }
    }

    @Sendable private func reap() -> Status {
        var status: Int32 = 0
        while waitpid(id, &status, 0) < 0, errno == EINTR {}
        Self.running.withLock { _ = $0.remove(killTarget) }
        return Status(raw: status)
    }

    private static func spawn(
        _ line: String, input: File?, output: File?, variables: [String: String], getsOwnGroup: Bool
    )
        -> Result<pid_t, StartFailure>
    {
        var actions = posix_spawn_file_actions_t()
        posix_spawn_file_actions_init(&actions)
        defer { posix_spawn_file_actions_destroy(&actions) }
        if let input {
            posix_spawn_file_actions_adddup2(&actions, input.descriptor, STDIN_FILENO)
        } else {
            posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
        }
        if let output { posix_spawn_file_actions_adddup2(&actions, output.descriptor, STDOUT_FILENO) }
        // Whoever opened them, a child that outlives the command must hold no lock, log or socket.
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1)
        defer { withExtendedLifetime((input, output)) {} }

        // The child would inherit the signals that this thread blocks, and those that the command ignores.
        var blocked = sigset_t()
        var restored = sigset_t()
        for number in [SIGPIPE, SIGXFSZ] { sigaddset(&restored, number) }
        var attributes = posix_spawnattr_t()
        posix_spawnattr_init(&attributes)
        defer { posix_spawnattr_destroy(&attributes) }
        posix_spawnattr_setsigmask(&attributes, &blocked)
        posix_spawnattr_setsigdefault(&attributes, &restored)
        let flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (getsOwnGroup ? POSIX_SPAWN_SETPGROUP : 0)
        posix_spawnattr_setflags(&attributes, Int16(flags))

        let words = ["sh", "-c", line].map { (word: String) in strdup(word) }
        let added = variables.map { strdup("\($0)=\($1)") }
        defer { for word in words + added { free(word) } }
        var id: pid_t = 0
        let code = posix_spawn(
            &id, "/bin/sh", &actions, &attributes, words + [nil], inherited(except: variables) + added + [nil])
        return code == 0 ? .success(id) : .failure(StartFailure(code: code))
    }

    /// The entries of this process's environment, byte for byte.
    private static func inherited(except variables: [String: String]) -> [UnsafeMutablePointer<CChar>?] {
        var entries: [UnsafeMutablePointer<CChar>?] = []
        var next = environ
        while let entry = next.pointee {
            if variables[String(cString: entry).cut(at: "=").before] == nil { entries.append(entry) }
            next += 1
        }
        return entries
    }
}
