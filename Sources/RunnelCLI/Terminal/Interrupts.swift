import Dispatch
import Glibc
import RunnelCore

/// Turns SIGINT, SIGTERM, SIGHUP and a reader that has gone into cancellation, so that state is saved on the way out.
final class Interrupts: Sendable {
    /// A signal handler can reach nothing but a global. Each byte in the pipe is a signal's number, or 0 for `watchReader`.
    nonisolated(unsafe) private static var pipeEnds: (read: Int32, write: Int32) = (-1, -1)
    /// How long saving may take before the process ends anyway.
    private static let patience: Duration = .seconds(10)

    private let cause: Locked<Failure?> = Locked(nil)
    private let isWatchingReader: Locked<Bool> = Locked(false)

    init() {
        // A closed standard stream would lend its number to the next file that is opened.
        while case let spare = open("/dev/null", O_RDONLY), spare >= 0, spare <= STDERR_FILENO || close(spare) != 0 {}
        // Both then fail the write that caused them, which says more.
        signal(SIGPIPE, SIG_IGN)
        signal(SIGXFSZ, SIG_IGN)
    }

    /// Runs `work` until it ends or is interrupted. The library enforces `limit`, except while a write is blocked.
    func run(limit: Duration?, console: Console, _ work: @escaping @Sendable () async throws -> Void) async throws {
        var ends: [Int32] = [-1, -1]
        guard pipe(&ends) == 0 else { return try await work() }
        for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
        Self.pipeEnds = (ends[0], ends[1])
        let task: Task<Void, any Error> = Task(operation: work)
        if let limit, limit < .never {
            DispatchQueue(label: "runnel.limit").asyncAfter(deadline: .now() + limit.inSeconds + 1) {
                guard Self.isOutputBlocked else { return }
                let sentence: String =
                    "Standard output was not read within \(limit.asText); --max-time raises the limit."
                console.report(Failure(exitCode: .timeout, sentence: sentence))
                _exit(ExitCode.timeout.rawValue)
            }
        }
        if Blocking.startThread({ self.watch(cancelling: task) }) {
            // Under nohup, SIGHUP is ignored and must stay so.
            let hangUp: [Int32] = unsafeBitCast(signal(SIGHUP, SIG_IGN), to: Int.self) == 1 ? [] : [SIGHUP]
            for number in [SIGINT, SIGTERM] + hangUp {
                signal(number) { Interrupts.post(UInt8(truncatingIfNeeded: $0)) }
            }
        }
        do {
            try await task.value
        } catch is CancellationError {
            throw cause.current ?? Failure(exitCode: .interrupted)
        }
    }

    /// From now on, ends the command when the reader of standard output goes, even while a feed is silent.
    /// Not earlier: `runnel request -X POST … | true` must still send its request.
    @Sendable func watchReader() {
        if !isWatchingReader.replace(with: true), (try? File.standardOutput.status().isPipeOrSocket) == true {
            Self.post(0)
        }
    }

    private static func post(_ byte: UInt8) {
        let saved: Int32 = errno
        withUnsafePointer(to: byte) { _ = write(pipeEnds.write, $0, 1) }
        errno = saved
    }

    private func watch(cancelling task: Task<Void, any Error>) {
        var watched: [pollfd] = [pollfd(fd: Self.pipeEnds.read, events: Int16(POLLIN), revents: 0)]
        var failure: Failure?
        while failure == nil {
            guard poll(&watched, nfds_t(watched.count), -1) > 0 else { continue }
            var byte: UInt8 = 0
            if watched[0].revents == 0 {
                failure = .readerGone
            } else if read(Self.pipeEnds.read, &byte, 1) == 1, byte != 0 {
                failure = Failure(exitCode: ExitCode(rawValue: 128 + Int32(byte)) ?? .terminated)
            } else {
                watched.append(pollfd(fd: STDOUT_FILENO, events: 0, revents: 0))
            }
        }
        cause.replace(with: failure)
        task.cancel()
        waitForOrderlyEnd()
        RawTerminal.restore()
        _exit(failure?.exitCode.rawValue ?? 0)
    }

    /// Returns at a second signal, or when the command is stuck, as it is behind a reader that does not read.
    private func waitForOrderlyEnd() {
        let stopwatch: Stopwatch = Stopwatch()
        var signals: pollfd = pollfd(fd: Self.pipeEnds.read, events: Int16(POLLIN), revents: 0)
        while poll(&signals, 1, 1000) <= 0, !Self.isOutputBlocked, stopwatch.elapsed < Self.patience {}
    }

    private static var isOutputBlocked: Bool {
        var output: pollfd = pollfd(fd: STDOUT_FILENO, events: Int16(POLLOUT), revents: 0)
        return poll(&output, 1, 0) == 0
    }
}
