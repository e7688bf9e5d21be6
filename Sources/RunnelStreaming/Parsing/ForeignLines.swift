import RunnelCore

/// The lines of a body that should have events, and has had no field or comment yet.
struct ForeignLines: Sendable {
    /// The start of the first.
    let start: String
    var count: Int = 1

    /// Whether there are too many to wait for an event any longer.
    var areConclusive: Bool { count >= 100 }
}
