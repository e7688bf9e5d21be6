import RunnelCore

/// Something that a test needs could not be had.
public struct TestingError: Error, CustomStringConvertible, LocalizedError {
    /// A sentence that names the cause.
    public let description: String

    /// The same sentence as ``description``.
    public var errorDescription: String? { description }
}

/// Returns as soon as `condition` holds. Throws, naming `what`, if it has not after `timeout` of real time.
public func waitUntil(
    _ what: String, timeout: Duration = .seconds(30), isolation: isolated (any Actor)? = #isolation,
    _ condition: () async throws -> Bool
) async throws {
    let stopwatch: Stopwatch = Stopwatch()
    while try await !condition() {
        guard stopwatch.elapsed < timeout else {
            throw TestingError(description: "Waited \(timeout.asText) until \(what).")
        }
        try await stopwatch.sleep(for: .milliseconds(2))
    }
}
