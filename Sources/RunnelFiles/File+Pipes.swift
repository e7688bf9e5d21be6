#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

extension File {
    package static let standardInput = File(borrowing: STDIN_FILENO, name: "standard input")

    /// Opens a path that the user gave. A FIFO waits for its other end, and that wait can be cancelled.
    package static func opening(_ path: String, _ mode: Mode) async throws -> File {
        guard FileStatus(path: path)?.isPipeOrSocket == true else { return try File(path, mode) }
        return try await Blocking.runAbandoningIfCancelled { try File(path, mode) }
    }

    /// Lets a pipe hold `size` bytes, where the system allows that. Writer and reader then wake each other less often.
    package func enlargePipe(to size: Int) {
        #if os(Linux)
        // `F_SETPIPE_SZ`, which Swift cannot import. It fails harmlessly on anything but a pipe.
        _ = fcntl(descriptor, 1031, Int32(clamping: size))
        #endif
    }

    /// Writes to a pipe or a device, whose reader may take for ever. The wait can be cancelled.
    ///
    /// A reader that has gone is an error with the code `EPIPE`, even in a process that `SIGPIPE` would end.
    package func send(_ bytes: Data) async throws {
        try await Blocking.runAbandoningIfCancelled { [self] in
            var pipeSignal = sigset_t()
            var previous = sigset_t()
            sigemptyset(&pipeSignal)
            sigaddset(&pipeSignal, SIGPIPE)
            pthread_sigmask(SIG_BLOCK, &pipeSignal, &previous)
            defer {
                var pending = sigset_t()
                var number: Int32 = 0
                if sigpending(&pending) == 0, sigismember(&pending, SIGPIPE) == 1 { sigwait(&pipeSignal, &number) }
                pthread_sigmask(SIG_SETMASK, &previous, nil)
            }
            try write(bytes)
        }
    }
}
