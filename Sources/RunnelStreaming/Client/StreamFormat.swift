import RunnelCore

/// What a feed's messages are.
package enum StreamFormat: Sendable {
    case events, lines, socket

    /// What a request for it gets, unless it has them.
    package var headers: Headers {
        self == .events ? [.accept: MediaType.eventStream.description, .cacheControl: "no-cache"] : [:]
    }
}
