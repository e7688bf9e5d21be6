import CLinux
import Glibc
import RunnelCore

/// A descriptor that becomes readable at a time, so that any thread can shorten the I/O thread's wait without waking it.
final class Alarm {
    let descriptor: Int32
    private var time: ContinuousClock.Instant?

    init() throws {
        descriptor = timerfd_create(CLOCK_MONOTONIC, Int32(TFD_CLOEXEC | TFD_NONBLOCK))
        guard descriptor >= 0 else { throw EventLoop.startFailure(errno) }
    }

    deinit { close(descriptor) }

    /// An earlier setting stays: ringing in vain once is cheaper than a system call for each request.
    func ring(by deadline: ContinuousClock.Instant) {
        guard time.map({ deadline < $0 }) ?? true else { return }
        time = deadline
        // Zero would turn it off.
        let (seconds, fraction): (Int64, Int64) = max(deadline - .now, .nanoseconds(1)).components
        let wait: timespec = timespec(tv_sec: Int(seconds), tv_nsec: Int(fraction / 1_000_000_000))
        var setting: itimerspec = itimerspec(it_interval: timespec(), it_value: wait)
        timerfd_settime(descriptor, 0, &setting, nil)
    }

    func silence() {
        var count: UInt64 = 0
        _ = read(descriptor, &count, MemoryLayout<UInt64>.size)
        time = nil
    }
}
