#if os(Linux)
import Glibc

/// How the kernel schedules the calling thread.
///
/// A thread that wakes for a reply usually takes the core from the server that has sent it, if that is on the same machine.
/// With a thread for each core, that costs the server a sixth of its rate.
enum ThreadPolicy {
    /// `SCHED_BATCH`, which Swift cannot import. Such a thread still gets an idle core at once.
    private static let batch: Int32 = 3

    /// Returns whether that was a change.
    static func stopPreemptingOthers() -> Bool { sched_getscheduler(0) == SCHED_OTHER && set(batch) }

    static func restore() { _ = set(SCHED_OTHER) }

    private static func set(_ policy: Int32) -> Bool {
        var parameters = sched_param()
        return sched_setscheduler(0, policy, &parameters) == 0
    }
}
#else
enum ThreadPolicy {
    static func stopPreemptingOthers() -> Bool { false }

    static func restore() {}
}
#endif
