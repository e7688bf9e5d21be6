/// Chooses the loads of a search for a server's capacity. It runs nothing, and keeps no state.
///
/// It doubles or halves the load until the outcome changes, and then bisects to within 5%, or to one connection.
/// A load whose failure is doubtful is tried once more.
///
/// ```swift
/// let search = LoadSearch(.rate, from: 20, within: 1...10_000)
/// search.nextLoad(after: [.init(load: 20, hasPassed: true), .init(load: 40, hasPassed: false)])  // 30
/// ```
public struct LoadSearch: Sendable {
    /// What a load is measured in.
    public enum Unit: String, Sendable {
        /// Operations that start each second.
        case rate
        /// Operations that run at once.
        case connections
    }

    /// How one load has fared.
    public struct Trial: Sendable {
        /// The rate, or the number of connections.
        public var load: Double
        /// Whether the server has carried it.
        public var hasPassed: Bool
        /// Whether the client may have been the bottleneck, so that a higher load would say nothing of the server.
        public var isClientLimited: Bool
        /// Whether it has failed so narrowly that chance may have done it.
        public var isDoubtful: Bool

        /// Makes a trial.
        public init(load: Double, hasPassed: Bool, isClientLimited: Bool = false, isDoubtful: Bool = false) {
            self.load = load
            self.hasPassed = hasPassed
            self.isClientLimited = isClientLimited
            self.isDoubtful = isDoubtful
        }
    }

    private static let tolerance: Double = 0.05

    /// What its loads are measured in.
    public let unit: Unit

    private let start: Double
    private let bounds: ClosedRange<Double>

    /// Makes a search that starts at `start`, and goes no further than `bounds` from there.
    public init(_ unit: Unit, from start: Double, within bounds: ClosedRange<Double>) {
        self.unit = unit
        self.start = start
        self.bounds = bounds
    }

    /// The load to try next; `nil` when the search is over.
    public func nextLoad(after trials: [Trial]) -> Double? {
        let (passed, failed) = bracket(of: trials)
        // Nothing above a failure is ever tried, so one hiccup at a low load would decide the whole search.
        if let failed, failed.isDoubtful, trials.count(where: { $0.load == failed.load }) == 1 { return failed.load }
        switch (passed?.load, failed?.load) {
        case (nil, nil):
            return start
        case (nil, let high?):
            return high > bounds.lowerBound ? max(whole(high / 2), bounds.lowerBound) : nil
        case _ where passed?.isClientLimited == true || failed?.isClientLimited == true:
            return nil
        case (let low?, nil):
            return low < bounds.upperBound ? min(low * 2, bounds.upperBound) : nil
        case (let low?, let high?):
            return isClose(low, high) ? nil : whole((low + high) / 2)
        }
    }

    /// The highest load that has passed; `nil` if none has. It is a lower bound unless the server has failed just above it.
    public func result(of trials: [Trial]) -> (load: Double, isLowerBound: Bool)? {
        let (passed, failed) = bracket(of: trials)
        guard let load = passed?.load else { return nil }
        return (load, failed.map { $0.isClientLimited || !isClose(load, $0.load) } ?? true)
    }

    /// The highest pass, and the latest of the lowest failures above that.
    private func bracket(of trials: [Trial]) -> (passed: Trial?, failed: Trial?) {
        let passed = trials.filter(\.hasPassed).max { $0.load < $1.load }
        let above = trials.filter { !$0.hasPassed && $0.load > passed?.load ?? -.infinity }
        return (passed, above.reversed().min { $0.load < $1.load })
    }

    private func isClose(_ low: Double, _ high: Double) -> Bool {
        high - low <= max(low * Self.tolerance, unit == .connections ? 1 : 0)
    }

    private func whole(_ load: Double) -> Double { unit == .connections ? load.rounded(.down) : load }
}
