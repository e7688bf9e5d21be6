import RunnelCore

/// A head that equal replies share, so that a receiver can tell by its identity that it has judged it before.
package final class SharedHead {
    package let value: ResponseHead

    package init(_ value: ResponseHead) { self.value = value }

    /// The same head, for a reply that has come before the server had the whole request.
    package var precedingEndOfRequest: SharedHead {
        var head = value
        head.metrics.precedesEndOfRequest = true
        return SharedHead(head)
    }
}

/// Follows one request on a bare connection, in either version of HTTP. Each time is that at which the bytes came.
package protocol ReplyReceiver: WorkingSetOwner {
    /// That many more bytes of the request's body have gone.
    func didSend(_ count: Int)

    func receive(_ head: SharedHead, at time: Duration)

    /// `body` is lent.
    func receive(_ body: UnsafeRawBufferPointer, at time: Duration)

    /// The reply is whole. The receiver may send its next request from here.
    func replyDidEnd(at time: Duration)

    func replyDidFail(with error: any Error)
}

extension HTTPError {
    /// This error, marked as that of a kept connection which has died before any reply, if it is a loss.
    package var asStaleConnection: HTTPError {
        guard case .transport(var failure) = self, failure.kind == .connectionLost else { return self }
        failure.cause = .staleConnection
        return .transport(failure)
    }
}
