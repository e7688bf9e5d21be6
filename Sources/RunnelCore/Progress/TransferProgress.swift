/// How far a transfer has come.
public struct TransferProgress: Sendable {
    /// What a transfer is doing. More phases may come, so a `switch` needs a `default`.
    public struct Phase: Hashable, Sendable, CustomStringConvertible {
        /// The phase in words.
        public let description: String

        /// Bytes on disk are being checked.
        public static let verifying: Phase = Phase(description: "verifying")
        /// The transfer carries on from bytes that an earlier run left.
        public static let resuming: Phase = Phase(description: "resuming")
        /// The bytes so far cannot be used.
        public static let startingOver: Phase = Phase(description: "starting over")
        /// Bytes are moving.
        public static let transferring: Phase = Phase(description: "transferring")
        /// A try failed, and another will follow.
        public static let waiting: Phase = Phase(description: "waiting")
        /// The transfer is whole.
        public static let finished: Phase = Phase(description: "finished")
        /// A file of a list has had its turn, and nothing has come yet.
        public static let starting: Phase = Phase(description: "starting")
    }

    /// What the transfer is doing.
    public let phase: Phase
    /// A sentence that says why the transfer is starting over or waiting, or what was odd about its finish.
    public let reason: String?
    /// The bytes done, including those resumed.
    public let completed: Int64
    /// The size, where it is known.
    public let total: Int64?
    /// The rate, smoothed over the last few seconds.
    public let bytesPerSecond: Double

    /// The local file, once it is known.
    public package(set) var path: String?

    /// Makes a report, as a preview or a stub does.
    public init(
        phase: Phase = .transferring, reason: String? = nil, completed: Int64, total: Int64?, bytesPerSecond: Double = 0
    ) {
        self.phase = phase
        self.reason = reason
        self.completed = completed
        self.total = total
        self.bytesPerSecond = bytesPerSecond
    }

    /// The share that is done, from 0 to 1, where the size is known.
    public var fraction: Double? { total.map { $0 > 0 ? min(1, max(0, Double(completed) / Double($0))) : 1 } }

    /// The time that the rest would take at this rate.
    public var timeLeft: Duration? {
        guard let total, bytesPerSecond > 0 else { return nil }
        return Duration(clampingSeconds: (Double(total) - Double(completed)) / bytesPerSecond)
    }
}
