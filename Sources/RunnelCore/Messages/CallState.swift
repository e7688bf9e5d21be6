/// What the library has learnt or decided about one call, which travels with its request down to the engine.
/// The caller's own settings are in ``RequestOptions``.
package struct CallState: Sendable {
    /// How a reply will be read, which decides its buffers and whether it shares a connection.
    package enum Purpose: Sendable {
        /// Read whole into memory. It may share an HTTP/2 connection.
        case collected
        /// Read as it arrives, perhaps without end, on a connection of its own.
        case stream
        /// A file on its way, with large buffers, on a connection of its own.
        case transfer
        /// The handshake of another protocol, such as WebSocket.
        case upgrade
    }

    /// Who sends the request again after a failure. There is only one, or the attempts would multiply.
    package enum Retrier: Sendable {
        case undecided
        /// The outermost `RetryMiddleware`.
        case middleware
        /// A stream, a socket, a download or a tus upload, of which this request is one attempt.
        case job
        /// A benchmark counts every failure, so not even a stale connection is replaced.
        case nobody
    }

    package var purpose: Purpose = .collected
    package var retrier: Retrier = .undecided
    package var deadline: Deadline?
    /// The coding of the client that sends the request.
    package var coding: JSONCoding = .standard
    /// The `Accept` to send when neither the request nor the client has one.
    package var accepted: MediaType?
    /// See ``Request/originalOrigin``.
    package var originalOrigin: Origin?
    /// The bound headers that were left behind at their origin, in case the request comes back to it.
    package var withheld: (origin: Origin?, headers: Headers)?
    /// Set once the call has left https unasked. Not even a cookie jar may add to it then, without TLS.
    package var isAnonymous: Bool = false
    /// Set for a replay after a stale connection, whose neighbours in the pool are likely stale too.
    package var needsFreshConnection: Bool = false
    /// Set for a replay after an HTTP/2 server has asked for HTTP/1.1.
    package var needsHTTP1: Bool = false
    /// Whether even a read fails if it is redirected to a sign-in page, as a benchmark's does: nobody sees the page.
    package var refusesSignInPage: Bool = false
    /// Whether a connection that is taken over says when the kernel received its bytes.
    package var timesArrivals: Bool = false
    /// Where the engine puts the connection's writer after a 101.
    package var upgrade: UpgradeSlot?
    /// Lowers ``Request/bufferLimit`` for a transfer that is one of many.
    package var bufferShare: Int?
}

extension Request {
    package var idleLimit: Duration {
        (options.idleTimeout ?? .seconds(call.purpose == .stream || call.purpose == .upgrade ? 300 : 60)).clamped
    }

    /// How many bytes an engine may hold for a reader that has not asked yet.
    package var bufferLimit: Int {
        min(call.purpose == .stream ? 256 << 10 : 1 << 20, options.rateLimit?.burst ?? .max, call.bufferShare ?? .max)
    }
}
