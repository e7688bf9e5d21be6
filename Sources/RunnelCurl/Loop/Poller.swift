import CCurl
import CLinux
import Glibc

/// An epoll instance, in libcurl's terms.
final class Poller {
    /// Each ready socket with its `CURL_CSELECT_…` bits. They last until the next wait.
    typealias Events = LazyMapSequence<UnsafeBufferPointer<epoll_event>, (socket: Int32, readiness: Int32)>

    private static let batchSize: Int = 256

    private let descriptor: Int32
    private let events: UnsafeMutablePointer<epoll_event> = .allocate(capacity: batchSize)
    private var wishes: [Int32: Int32] = [:]

    init() throws {
        descriptor = epoll_create1(Int32(EPOLL_CLOEXEC))
        guard descriptor >= 0 else { throw EventLoop.startFailure(errno) }
    }

    deinit {
        close(descriptor)
        events.deallocate()
    }

    func wish(for socket: Int32) -> Int32? { wishes[socket] }

    /// Follows one of libcurl's `CURL_POLL_…` wishes for a socket.
    func watch(_ socket: Int32, for wish: Int32) {
        wishes[socket] = wish & (CURL_POLL_IN | CURL_POLL_OUT) == 0 ? nil : wish
        register(socket, for: wish)
    }

    /// Stops reporting a socket, and remembers what was wished.
    func mute(_ socket: Int32) { register(socket, for: CURL_POLL_REMOVE) }

    func unmute(_ socket: Int32) {
        if let wish = wishes[socket] { register(socket, for: wish) }
    }

    /// Only the I/O thread calls this.
    func wait() -> Events {
        let count: Int32 = epoll_wait(descriptor, events, Int32(Self.batchSize), -1)
        return UnsafeBufferPointer(start: events, count: max(0, Int(count))).lazy.map { event in
            // A failed socket is reported as readable, so that what arrived before the failure is still read.
            let isReadable: Bool = event.events & (EPOLLIN.rawValue | EPOLLHUP.rawValue | EPOLLERR.rawValue) != 0
            let isWritable: Bool = event.events & EPOLLOUT.rawValue != 0
            return (event.data.fd, (isReadable ? CURL_CSELECT_IN : 0) | (isWritable ? CURL_CSELECT_OUT : 0))
        }
    }

    /// Whether `socket` becomes readable within a millisecond, and before `bell` does.
    static func waitToRead(_ socket: Int32, unless bell: Int32) -> Bool {
        var watched: [pollfd] = [socket, bell].map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
        return poll(&watched, 2, 1) > 0 && watched[0].revents != 0
    }

    private func register(_ socket: Int32, for wish: Int32) {
        var event: epoll_event = epoll_event(events: 0, data: epoll_data_t(fd: socket))
        if wish & CURL_POLL_IN != 0 { event.events |= EPOLLIN.rawValue }
        if wish & CURL_POLL_OUT != 0 { event.events |= EPOLLOUT.rawValue }
        if event.events == 0 {
            epoll_ctl(descriptor, EPOLL_CTL_DEL, socket, nil)
        } else if epoll_ctl(descriptor, EPOLL_CTL_ADD, socket, &event) != 0 {
            epoll_ctl(descriptor, EPOLL_CTL_MOD, socket, &event)
        }
    }
}
