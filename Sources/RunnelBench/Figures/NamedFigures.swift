/// What has come of the requests of a mix that share a name.
public struct NamedFigures: Sendable {
    /// The operations that succeeded.
    public internal(set) var completed: Int = 0
    /// The operations that failed.
    public internal(set) var errors: Int = 0
    /// Their times, as in ``BenchmarkReport/latency``.
    public internal(set) var latency: Histogram = Histogram()

    func adding(_ other: NamedFigures) -> NamedFigures {
        var sum = NamedFigures(completed: completed + other.completed, errors: errors + other.errors, latency: latency)
        sum.latency.add(other.latency)
        return sum
    }
}
