#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// The process's supply of file descriptors.
package enum Descriptors {
    /// What the runtime, an event loop and one connection need between them.
    package static let neededToStart: Int = 8

    private static let runtimeHasItsOwn: Locked<Bool> = Locked(false)

    /// Whether `count` more could be opened now.
    package static func areAvailable(_ count: Int) -> Bool {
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
        runtimeHasItsOwn.current ? true : await startTimers()
    }

    @inline(never)
    private static func startTimers() async -> Bool {
        guard areAvailable(4) else { return false }
        // A timer that is due at once needs no descriptor, so a later one is set beside it.
        async let _ = try? Task.sleep(for: .seconds(1))
        if (try? await Task.sleep(for: .microseconds(100))) != nil { runtimeHasItsOwn.replace(with: true) }
        return true
    }
}
