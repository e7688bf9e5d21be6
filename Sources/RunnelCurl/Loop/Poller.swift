import CCurl
import Glibc

/// An epoll instance, in libcurl's terms.
final class Poller {
    private static let batchSize: Int = 256

    private let descriptor: Int32
    private let events: UnsafeMutablePointer<epoll_event> = .allocate(capacity: batchSize)

    init() throws {
        descriptor = epoll_create1(Int32(EPOLL_CLOEXEC))
        guard descriptor >= 0 else { throw EventLoop.startFailure(errno) }
    }

    deinit {
        close(descriptor)
        events.deallocate()
    }

    /// Follows one of libcurl's `CURL_POLL_…` wishes for a socket.
    func watch(_ socket: Int32, for wish: Int32) {
        var event: epoll_event = epoll_event(events: 0, data: epoll_data_t(fd: socket))
        if wish & CURL_POLL_IN != 0 { event.events |= EPOLLIN.rawValue }
        if wish & CURL_POLL_OUT != 0 { event.events |= EPOLLOUT.rawValue }
        if event.events == 0 {
            epoll_ctl(descriptor, EPOLL_CTL_DEL, socket, nil)
        } else if epoll_ctl(descriptor, EPOLL_CTL_ADD, socket, &event) != 0 {
            epoll_ctl(descriptor, EPOLL_CTL_MOD, socket, &event)
        }
    }

    /// Waits for `milliseconds`, or without end for -1, and reports each ready socket with its `CURL_CSELECT_…` bits.
    func wait(milliseconds: Int32, _ report: (_ socket: Int32, _ readiness: Int32) -> Void) {
        let count: Int32 = epoll_wait(descriptor, events, Int32(Self.batchSize), milliseconds)
        for event in UnsafeBufferPointer(start: events, count: max(0, Int(count))) {
            // A failed socket is reported as readable, so that what arrived before the failure is still read.
            let isReadable: Bool = event.events & (EPOLLIN.rawValue | EPOLLHUP.rawValue | EPOLLERR.rawValue) != 0
            let isWritable: Bool = event.events & EPOLLOUT.rawValue != 0
            report(event.data.fd, (isReadable ? CURL_CSELECT_IN : 0) | (isWritable ? CURL_CSELECT_OUT : 0))
        }
    }
}
