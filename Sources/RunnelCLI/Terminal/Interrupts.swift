import CLinux
import Glibc
import RunnelKit

/// Ends the command at a signal, at its time limit, when its reader has gone, or when it is out of threads.
///
/// Each cancels the work, so that state is saved on the way out. Work that is stuck, as behind a reader that does not
/// read, is given a moment and then left behind. A thread of its own watches, since every other one may be blocked.
final class Interrupts: Sendable {
    private struct Interruption {
        let failure: Failure
        /// How long saving may take before the process ends anyway.
        let gracePeriod: Duration
        var isReaderGone: Bool = false
    }

    /// A signal handler can reach nothing but a global. Each byte in the pipe is a signal's number, or 0 for `watchReader`.
    nonisolated(unsafe) private static var pipeEnds: (read: Int32, write: Int32) = (-1, -1)

    /// How often to check for a wait for a thread. Two in a row end the command.
    private static let threadCheckInterval: Duration = .seconds(2)

    private let console: Console
    private let work: Locked<Task<Void, any Error>?> = Locked(nil)
    private let stopwatch: Stopwatch = Stopwatch()
    private let cause: Locked<Interruption?> = Locked(nil)
    private let readerFailure: Locked<Failure?> = Locked(nil)
    private let isWatchingReader: Locked<Bool> = Locked(false)

    init(console: Console) {
        self.console = console
        // A closed standard stream would lend its number to the next file that is opened.
        while case let spare = open("/dev/null", O_RDONLY), spare >= 0, spare <= STDERR_FILENO || close(spare) != 0 {}
        // Both then fail the write that caused them, which says more.
        signal(SIGPIPE, SIG_IGN)
        signal(SIGXFSZ, SIG_IGN)
        // A parent that ignores it would make every child's status vanish.
        signal(SIGCHLD, SIG_DFL)
    }

    /// Starts to watch. `limit` counts from the start of the command.
    ///
    /// Call it before the first `await`, for which the runtime needs descriptors and a thread.
    func start(limit: Duration?) throws {
        guard Descriptors.areAvailable(Descriptors.neededToStart) else { throw HTTPError.cannotStart(EMFILE) }
        var ends: [Int32] = [-1, -1]
        guard pipe(&ends) == 0 else { throw HTTPError.cannotStart(errno) }
        for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
        Self.pipeEnds = (ends[0], ends[1])
        Self.catchSignals()
        guard Blocking.startThread({ self.watch(limit: limit ?? .never) }) else { throw HTTPError.cannotStart(EAGAIN) }
    }

    /// Runs `body` until it ends or is interrupted.
    func run(_ body: @escaping @Sendable () async throws -> Void) async throws {
        guard await Descriptors.reserveForRuntime() else { throw HTTPError.cannotStart(EMFILE) }
        defer { ChildProcess.killAll() }
        let task = Task(operation: body)
        work.replace(with: task)
        if cause.current != nil { task.cancel() }
        do {
            try await task.value
        } catch is CancellationError {
            throw cause.current?.failure ?? Failure(exitCode: .interrupted)
        } catch let failure as Failure where failure.exitCode == .success {
            throw readerFailure.current ?? failure
        }
        // Work may take its cancellation for its end, and that is no evidence that it was complete.
        if let cause = cause.current, !cause.isReaderGone { throw cause.failure }
    }

    /// From now on, the reader's going is this failure, or an earlier one, and no success.
    func failIfReaderGoes(_ failure: Failure) { readerFailure.withLock { $0 = $0 ?? failure } }

    /// From now on, ends the command when the reader of standard output goes, even while a feed is silent.
    /// Not earlier: `runnel request -X POST … | true` must still send its request.
    @Sendable func watchReader() {
        if !isWatchingReader.replace(with: true), (try? File.standardOutput.status().isPipeOrSocket) == true {
            Self.post(0)
        }
    }

    private static func catchSignals() {
        // Under nohup, SIGHUP is ignored and must stay so.
        let ignoresHangUp = unsafeBitCast(signal(SIGHUP, SIG_IGN), to: Int.self) == 1
        for number in [SIGINT, SIGTERM] + (ignoresHangUp ? [] : [SIGHUP]) {
            signal(number) { Interrupts.post(UInt8(truncatingIfNeeded: $0)) }
        }
    }

    private static func post(_ byte: UInt8) {
        let saved = errno
        withUnsafePointer(to: byte) { _ = write(pipeEnds.write, $0, 1) }
        errno = saved
    }

    // MARK: The watching thread

    private func watch(limit: Duration) {
        let interruption = waitForInterruption(until: limit, watchesReader: true) ?? timeout(after: limit)
        cause.replace(with: interruption)
        // Cancelling wakes tasks, and so may wait for a thread.
        if Blocking.canStartThread { work.current?.cancel() }
        // A second signal cuts the wait short.
        let lastMoment = min(stopwatch.elapsed + interruption.gracePeriod, limit + .seconds(1))
        _ = waitForInterruption(until: lastMoment, watchesReader: false)
        ChildProcess.killAll()
        RawTerminal.restore()
        console.reportWithoutWaiting(interruption.failure)
        _exit(interruption.failure.exitCode.rawValue)
    }

    /// Dispatch sleeps between its tries for a thread, without end. Nothing else in a job sleeps that way.
    private static var isWaitingForThread: Bool {
        guard !Blocking.canStartThread else { return false }
        let threads = (try? FileManager.default.contentsOfDirectory(atPath: "/proc/self/task")) ?? []
        let calls = threads.compactMap { try? File("/proc/self/task/\($0)/syscall", .read).read(upTo: 16) }
        return calls.isEmpty || calls.contains { $0.starts(with: "\(SYS_clock_nanosleep) ".utf8) }
    }

    /// Returns `nil` once `time` has come.
    private func waitForInterruption(until time: Duration, watchesReader: Bool) -> Interruption? {
        var watched = [pollfd(fd: Self.pipeEnds.read, events: Int16(POLLIN), revents: 0)]
        var lackedThread = false
        while case let left = time - stopwatch.elapsed, left > .zero {
            let milliseconds = Int32(min(left, Self.threadCheckInterval).inSeconds * 1000 + 1)
            guard poll(&watched, nfds_t(watched.count), milliseconds) > 0 else {
                let lacksThread = Self.isWaitingForThread
                if lacksThread, lackedThread {
                    return Interruption(failure: Failure(HTTPError.cannotStart(EAGAIN)), gracePeriod: .zero)
                }
                lackedThread = lacksThread
                continue
            }
            guard watched[0].revents != 0 else {
                return Interruption(
                    failure: readerFailure.current ?? .readerGone, gracePeriod: .seconds(10), isReaderGone: true)
            }
            var number: UInt8 = 0
            if read(Self.pipeEnds.read, &number, 1) == 1, number != 0 {
                let code = ExitCode(rawValue: 128 + Int32(number)) ?? .terminated
                return Interruption(failure: Failure(exitCode: code), gracePeriod: .milliseconds(1500))
            }
            if watchesReader { watched.append(pollfd(fd: STDOUT_FILENO, events: 0, revents: 0)) }
        }
        return nil
    }

    private func timeout(after limit: Duration) -> Interruption {
        var output = pollfd(fd: STDOUT_FILENO, events: Int16(POLLOUT), revents: 0)
        let problem = poll(&output, 1, 0) == 0 ? "Standard output was not read within" : "The command took longer than"
        let failure = Failure(exitCode: .timeout, sentence: "\(problem) \(limit.asText); --max-time raises the limit.")
        return Interruption(failure: failure, gracePeriod: .seconds(1))
    }
}
