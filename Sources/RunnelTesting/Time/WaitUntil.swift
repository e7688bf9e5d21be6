import RunnelCore

/// Something that a test needs could not be had.
public struct TestingError: RunnelError {
    /// A sentence that names the cause.
    public let description: String

}

/// Returns as soon as `condition` holds. Throws, naming `what`, if it has not after `timeout` of real time.
/// A long stretch in which this task could not run counts only as a tenth of a second, so a busy machine fails no test.
public func waitUntil(
    _ what: String, timeout: Duration = .seconds(30), isolation: isolated (any Actor)? = #isolation,
    _ condition: () async throws -> Bool
) async throws {
    var waited: Duration = .zero
    while try await !condition() {
        guard waited < timeout else { throw TestingError(description: "Waited \(timeout.asText) until \(what).") }
        let stopwatch = Stopwatch()
        try await stopwatch.sleep(for: .milliseconds(2))
        waited += min(stopwatch.elapsed, .milliseconds(100))
    }
}
