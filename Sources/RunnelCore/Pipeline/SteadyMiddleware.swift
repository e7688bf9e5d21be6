/// A middleware that a benchmark need not run for each request. It may send what the middleware last made of it.
package protocol SteadyMiddleware: Middleware {
    /// Whether all that it does is add headers, which stay the same until they expire or a reply changes them, and
    /// send again after a 401.
    var isSteady: Bool { get }

    /// Learns from a reply that has not passed through it. Returns whether its headers may have changed.
    func learn(from head: ResponseHead, answering target: Target) -> Bool

    /// Stores what it has learnt that way.
    func save() async throws
}

extension SteadyMiddleware {
    package var isSteady: Bool { true }

    package func learn(from head: ResponseHead, answering target: Target) -> Bool { false }

    package func save() async throws {}
}

extension BuiltInMiddleware: SteadyMiddleware {}

extension Netrc: SteadyMiddleware {}
