#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// The process's supply of file descriptors.
///
/// On Linux, Dispatch opens a file each second to look at its threads, and crashes if it cannot. So Runnel counts the
/// last few descriptors as taken, and fails its own work before the process has really run out.
package enum Descriptors {
    /// What the runtime, an event loop and one connection need between them, with the reserve.
    package static let neededToStart: Int = 15

    private static let reserve: Int = 3
    private static let plenty: Int32 = 512
    private static let runtimeIsProvidedFor: Locked<Bool> = Locked(false)

    /// The most that the process may have open.
    package static var limit: Int { Int(getdtablesize()) }

    /// Whether so many are left that a few more or less do not matter. One call shows that the highest are all closed.
    package static var arePlentiful: Bool {
        let limit = getdtablesize()
        guard limit > plenty else { return false }
        var highest = (limit - plenty..<limit).map { pollfd(fd: $0, events: 0, revents: 0) }
        return poll(&highest, nfds_t(plenty), 0) == plenty && highest.allSatisfy { $0.revents == POLLNVAL }
    }

    /// Whether a descriptor that has just been opened may be kept. The lowest free number is always the next to be used.
    package static func mayKeep(_ descriptor: Int32) -> Bool { Int(descriptor) + reserve < limit }

    /// Whether the next `count` descriptors would leave the reserve alone. It is quick, and judges by the lowest free one.
    package static func canOpen(_ count: Int32) -> Bool {
        let next = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
        guard next >= 0 else { return errno != EMFILE }
        close(next)
        return mayKeep(next + count - 1)
    }

    /// Whether `count` more could be opened now, the reserve among them.
    package static func areAvailable(_ count: Int) -> Bool {
        if count <= plenty, arePlentiful { return true }
        var opened: [Int32] = []
        defer { for descriptor in opened { close(descriptor) } }
        while opened.count < count {
            let descriptor = open("/", O_RDONLY | O_CLOEXEC)
            guard descriptor >= 0 else { return errno != EMFILE && errno != ENFILE }
            opened.append(descriptor)
        }
        return true
    }

    /// Lets Swift's runtime open the descriptors for its timers while there are some. Returns `false` if there are not.
    ///
    /// On Linux it opens them at the first `Task.sleep`. If it cannot, no sleep ends and so no time limit passes.
    package static func reserveForRuntime() async -> Bool {
        runtimeIsProvidedFor.current ? true : await startTimers()
    }

    @inline(never)
    private static func startTimers() async -> Bool {
        // Descriptors cannot run out before a request's own time limit has started the timers.
        guard !arePlentiful else {
            runtimeIsProvidedFor.replace(with: true)
            return true
        }
        guard areAvailable(4) else { return false }
        // A timer that is due at once needs no descriptor, so a later one is set beside it.
        async let _ = try? Task.sleep(for: .seconds(1))
        if (try? await Task.sleep(for: .microseconds(100))) != nil { runtimeIsProvidedFor.replace(with: true) }
        return true
    }
}
