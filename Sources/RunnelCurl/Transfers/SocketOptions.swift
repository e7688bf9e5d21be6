import Glibc

/// What each of the engine's sockets is given before it connects.
enum SocketOptions {
    /// A dead path is noticed after a minute: 30 seconds of silence, and then three probes 10 seconds apart.
    private static let keepAlive: [(name: Int32, value: Int32)] = [
        (TCP_KEEPIDLE, 30), (TCP_KEEPINTVL, 10), (TCP_KEEPCNT, 3),
    ]
    /// Megabytes that wait in the kernel would count as sent, and their slow leaving as the peer's silence.
    private static let unsentLimit: Int32 = 512 << 10

    /// A Unix socket refuses the TCP options, and needs none of them.
    static func apply(to socket: Int32) {
        _ = fcntl(socket, F_SETFD, FD_CLOEXEC)
        set(socket, SOL_SOCKET, SO_KEEPALIVE, to: 1)
        for (name, value) in keepAlive { set(socket, Int32(IPPROTO_TCP), name, to: value) }
        set(socket, Int32(IPPROTO_TCP), TCP_NOTSENT_LOWAT, to: unsentLimit)
    }

    private static func set(_ socket: Int32, _ level: Int32, _ name: Int32, to value: Int32) {
        var value = value
        setsockopt(socket, level, name, &value, socklen_t(MemoryLayout<Int32>.size))
    }
}
