import CCurl
import Glibc

/// Spares a loop the costs of a crowd of tunnels that each bring a small message at about the same time.
///
/// Their bytes are timed by the kernel, so it does not matter that they are read or passed on a moment late.
final class Gatherer {
    /// How long the sockets are left alone after a round with few.
    private static let pause: Duration = .microseconds(500)

    /// It holds what has been read ahead, until the end of the round.
    private let buffer = UnsafeMutableRawBufferPointer.allocate(
        byteCount: Poller.batchSize * Tunnel.smallRead, alignment: 1)
    private var prefetches = SocketTable<Prefetch>()

    deinit { buffer.deallocate() }

    /// Does each step for all of the ready tunnels before the next, so that its code stays in the processor's caches.
    /// The loop must serve `events` next.
    func prepare(_ events: Poller.Events, of tunnels: SocketTable<Tunnel>) {
        for (socket, _) in events {
            if prefetches[socket] == nil { prefetches[socket] = tunnels[socket]?.workingSet.map(Prefetch.init) }
            prefetches[socket]?.start()
        }
        var used = 0
        for (socket, readiness) in events where readiness & CURL_CSELECT_IN != 0 {
            used += tunnels[socket]?.readAhead(into: .init(rebasing: buffer[used..<used + Tunnel.smallRead])) ?? 0
        }
    }

    func forget(_ socket: Int32) { prefetches[socket] = nil }

    /// Lets more arrive, so that one wake-up serves them all, unless other work is due soon.
    func waitForMore(before deadline: ContinuousClock.Instant?) {
        if let deadline, deadline - .now < Self.pause * 2 { return }
        usleep(UInt32(Self.pause / .microseconds(1)))
    }
}
