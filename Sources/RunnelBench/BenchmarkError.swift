import RunnelCore

/// Why a benchmark, or one of its operations, is no success.
public struct BenchmarkError: RunnelError {
    /// What went wrong. More kinds may come, so a `switch` needs a `default`.
    public struct Kind: Hashable, Sendable {
        private let name: String

        /// An operation was still open or waiting at the end of the grace.
        public static let unfinished: Kind = Kind(name: "unfinished")
        /// A reply has matched ``Benchmark/isFailure``.
        public static let failedReply: Kind = Kind(name: "failedReply")
        /// A WebSocket server has sent more messages than it got, so the next message need not have been the reply.
        public static let extraMessages: Kind = Kind(name: "extraMessages")
        /// Nothing has completed or failed, and no event or transferred byte has come.
        public static let nothingMeasured: Kind = Kind(name: "nothingMeasured")
        /// A ``Requirement`` is not met.
        public static let unmetRequirement: Kind = Kind(name: "unmetRequirement")
        /// ``Benchmark/streams`` is more than 1, and the connections cannot carry several.
        public static let cannotMultiplex: Kind = Kind(name: "cannotMultiplex")
        /// Lengths are in tokens, and the server's usage figures do not say how to reach them.
        public static let cannotCalibrate: Kind = Kind(name: "cannotCalibrate")
        /// No load of a search has met the goals.
        public static let noCapacity: Kind = Kind(name: "noCapacity")
        /// A published message has not reached every subscriber.
        public static let lostMessages: Kind = Kind(name: "lostMessages")
    }

    /// What went wrong.
    public let kind: Kind
    /// A sentence that says so.
    public let reason: String
    /// A line for each requirement that is not met, or the start of a failed reply.
    public let details: [String]

    init(_ kind: Kind, _ reason: String, details: [String] = []) {
        self.kind = kind
        self.reason = reason
        self.details = details
    }

    /// `obstacle` is a clause.
    static func cannotMultiplex(because obstacle: String) -> BenchmarkError {
        BenchmarkError(.cannotMultiplex, "Several streams cannot share a connection, because \(obstacle).")
    }

    /// The reason, and then the details.
    public var description: String { ([reason] + details).joined(separator: " ") }
}
