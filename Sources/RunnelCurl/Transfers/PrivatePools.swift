import CCurl
import Glibc
import RunnelCore

/// A connection pool that one transfer uses at a time. Releasing it closes its connection.
///
/// In the shared pool libcurl may multiplex another request onto a stream's socket. A paused stream would then buffer
/// a whole HTTP/2 window, an HTTP/1.1 download can be corrupted, and thousands of streams slow every look-up.
final class PrivatePool {
    /// What a pool is reused for. The last two decide the HTTP version, which a pool must never mix.
    struct Key: Equatable {
        let origin: Origin?
        let purpose: CallState.Purpose
        let needsHTTP1: Bool
    }

    let key: Key
    let share: UnsafeMutableRawPointer

    init(key: Key) throws {
        guard let share = curl_share_init() else { throw HTTPError.cannotStart(ENOMEM) }
        self.key = key
        self.share = share
        guard runnel_share_connections(share) == CURLSHE_OK else { throw HTTPError.cannotStart(ENOMEM) }
    }

    deinit { curl_share_cleanup(share) }
}

/// The private pools whose last transfer ended cleanly, kept for the next one to the same origin.
struct PrivatePools {
    private let idleLimit: Int
    private var idle: [PrivatePool] = []

    init(idleLimit: Int) { self.idleLimit = idleLimit }

    /// Returns `nil` for a collected reply, which uses the shared pool.
    mutating func lease(for request: Request) throws -> PrivatePool? {
        let call = request.call
        guard call.purpose != .collected || call.needsHTTP1 else { return nil }
        guard call.purpose != .upgrade || Libcurl.poolsTunnels else { return nil }
        let key = PrivatePool.Key(
            origin: request.target.origin, purpose: call.purpose, needsHTTP1: call.needsHTTP1)
        if call.needsFreshConnection { idle.removeAll { $0.key == key } }
        return try idle.lastIndex { $0.key == key }.map { idle.remove(at: $0) } ?? PrivatePool(key: key)
    }

    mutating func giveBack(_ pool: PrivatePool) {
        idle.append(pool)
        if idle.count > idleLimit { idle.removeFirst() }
    }
}
