import Glibc

/// Reads a socket together with the time at which the kernel received the bytes, however late the read comes.
enum ArrivalTimes {
    /// The room for one control message.
    private struct Control {
        var header: cmsghdr = cmsghdr()
        var time: timespec = timespec()
    }

    /// The kernel's times are of the wall clock, so a greater age more likely means that the clock has been set.
    private static let greatestAge: Duration = .seconds(5)

    static func enable(on socket: Int32) {
        var isOn: Int32 = 1
        setsockopt(socket, SOL_SOCKET, SO_TIMESTAMPNS, &isOn, socklen_t(MemoryLayout<Int32>.size))
    }

    /// As `recv`. It sets `time` to when the last of the bytes came, if that is known.
    static func receive(from socket: Int32, into buffer: UnsafeMutableRawBufferPointer, time: inout timespec?) -> Int {
        var control = Control()
        var vector = iovec(iov_base: buffer.baseAddress, iov_len: buffer.count)
        let count = withUnsafeMutablePointer(to: &vector) { vector in
            withUnsafeMutableBytes(of: &control) { room in
                var message = msghdr()
                message.msg_iov = vector
                message.msg_iovlen = 1
                message.msg_control = room.baseAddress
                message.msg_controllen = room.count
                return recvmsg(socket, &message, 0)
            }
        }
        let isKnown = count > 0 && control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SO_TIMESTAMPNS
        time = isKnown ? control.time : nil
        return count
    }

    /// How long ago `time` is now.
    static func age(of time: timespec) -> Duration {
        var now = timespec()
        clock_gettime(CLOCK_REALTIME, &now)
        let span = Duration.seconds(now.tv_sec - time.tv_sec) + .nanoseconds(now.tv_nsec - time.tv_nsec)
        return span > .zero && span < greatestAge ? span : .zero
    }
}
