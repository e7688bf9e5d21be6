import CCurl
import CLinux
import Glibc
import RunnelCore

/// An epoll instance, in libcurl's terms. Only `wake` may be called from another thread than its loop's.
final class Poller {
    /// The sockets that are ready, each with its `CURL_CSELECT_…` bits. They last until the next wait.
    struct Events: Sequence, IteratorProtocol {
        fileprivate var remaining: Slice<UnsafeBufferPointer<epoll_event>>
        fileprivate let wakeupDescriptor: Int32

        /// Whether there are some, and no more can have been waiting.
        var areFew: Bool { !remaining.isEmpty && remaining.count < Poller.batchSize }

        mutating func next() -> (socket: Int32, readiness: Int32)? {
            while let event = remaining.popFirst() {
                guard event.data.fd != wakeupDescriptor else { continue }
                // A failed socket is reported as readable, so that what arrived before the failure is still read.
                let isReadable = event.events & (EPOLLIN.rawValue | EPOLLHUP.rawValue | EPOLLERR.rawValue) != 0
                let isWritable = event.events & EPOLLOUT.rawValue != 0
                return (event.data.fd, (isReadable ? CURL_CSELECT_IN : 0) | (isWritable ? CURL_CSELECT_OUT : 0))
            }
            return nil
        }
    }

    /// Timers and tasks get their turn after this many sockets.
    static let batchSize: Int = 64

    private let descriptor: Int32
    private let wakeupDescriptor: Int32
    private let events: UnsafeMutablePointer<epoll_event> = .allocate(capacity: batchSize)
    /// Made when it is first needed.
    private var alarmDescriptor: Int32 = -1
    private var isClosed: Bool = false

    init() throws {
        descriptor = epoll_create1(Int32(EPOLL_CLOEXEC))
        wakeupDescriptor = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))
        // Edge-triggered, so that each write wakes the thread and nothing needs to be read.
        var event = epoll_event(events: EPOLLIN.rawValue | EPOLLET.rawValue, data: epoll_data_t(fd: wakeupDescriptor))
        guard descriptor >= 0, wakeupDescriptor >= 0,
            epoll_ctl(descriptor, EPOLL_CTL_ADD, wakeupDescriptor, &event) == 0
        else { throw HTTPError.cannotStart(errno) }
    }

    deinit {
        close()
        events.deallocate()
    }

    /// Frees the descriptors, even while finished replies still refer to the loop.
    func close() {
        guard !isClosed else { return }
        isClosed = true
        for open in [descriptor, wakeupDescriptor, alarmDescriptor] where open >= 0 { Glibc.close(open) }
    }

    /// Ends the current wait, or else the next.
    func wake() { eventfd_write(wakeupDescriptor, 1) }

    /// Ends the wait that is under way after `span`. Unlike a wait's own limit, that is not rounded up to a millisecond.
    func setAlarm(after span: Duration) {
        if alarmDescriptor < 0 {
            alarmDescriptor = timerfd_create(CLOCK_MONOTONIC, Int32(TFD_CLOEXEC | TFD_NONBLOCK))
            // It is reported as a wake-up, which needs no reading either.
            var event = epoll_event(
                events: EPOLLIN.rawValue | EPOLLET.rawValue, data: epoll_data_t(fd: wakeupDescriptor))
            epoll_ctl(descriptor, EPOLL_CTL_ADD, alarmDescriptor, &event)
        }
        // A span of zero would turn it off.
        let (seconds, attoseconds) = max(span.clamped, .nanoseconds(1)).components
        var time = itimerspec()
        time.it_value = timespec(tv_sec: Int(seconds), tv_nsec: Int(attoseconds / 1_000_000_000))
        timerfd_settime(alarmDescriptor, 0, &time, nil)
    }

    /// Sets what a socket is watched for, as `CURL_POLL_…` bits.
    func watch(_ socket: Int32, for interest: Int32) {
        var event = epoll_event(events: 0, data: epoll_data_t(fd: socket))
        if interest & CURL_POLL_IN != 0 { event.events |= EPOLLIN.rawValue }
        if interest & CURL_POLL_OUT != 0 { event.events |= EPOLLOUT.rawValue }
        if event.events == 0 {
            epoll_ctl(descriptor, EPOLL_CTL_DEL, socket, nil)
        } else if epoll_ctl(descriptor, EPOLL_CTL_ADD, socket, &event) != 0 {
            epoll_ctl(descriptor, EPOLL_CTL_MOD, socket, &event)
        }
    }

    /// `nil` waits without limit.
    func wait(atMost limit: Duration?) -> Events {
        let milliseconds = limit.map { Int32(clamping: Int(($0.clamped.inSeconds * 1000).rounded(.up))) } ?? -1
        let count = epoll_wait(descriptor, events, Int32(Self.batchSize), milliseconds)
        let ready = UnsafeBufferPointer(start: events, count: max(0, Int(count)))
        return Events(remaining: ready[...], wakeupDescriptor: wakeupDescriptor)
    }
}
