import Glibc

/// What the kernel says of the bytes that have been written to a TCP socket.
struct SendQueue {
    /// The bytes that the peer has not acknowledged.
    let count: Int64
    /// How long ago the kernel last sent some.
    let silence: Duration
    /// Whether the peer has reset the connection, so that no more will go.
    let isDead: Bool

    /// Returns `nil` for a Unix socket.
    init?(of socket: Int32) {
        var info = tcp_info()
        var size = socklen_t(MemoryLayout<tcp_info>.size)
        var count: Int32 = 0
        guard getsockopt(socket, Int32(IPPROTO_TCP), TCP_INFO, &info, &size) == 0,
            ioctl(socket, UInt(TIOCOUTQ), &count) == 0
        else { return nil }
        self.count = Int64(count)
        silence = .milliseconds(info.tcpi_last_data_sent)
        isDead = info.tcpi_state == TCP_CLOSE
    }
}
