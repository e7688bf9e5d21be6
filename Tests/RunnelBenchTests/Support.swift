import RunnelKit
import RunnelQuery
import TestSupport

@testable import RunnelBench

/// The two ways in which a benchmark's requests go.
enum Path: CaseIterable, Sendable {
    case fast, ordinary

    /// Any middleware of an app's keeps a benchmark on the ordinary client.
    private struct PassOn: Middleware {
        func intercept(_ request: Request, next: Next) async throws -> Response { try await next(request) }
    }

    func adapting(_ client: Client) -> Client {
        var client = client
        if self == .ordinary { client.middleware.append(PassOn()) }
        return client
    }
}

extension Benchmark {
    init(_ kind: Kind, _ request: Request = .get("/"), _ adjust: (inout Benchmark) throws -> Void) rethrows {
        self.init(kind, request: request)
        try adjust(&self)
    }

    /// Starts a run that the test ends by moving the clock or by cancelling.
    func start(on client: Client) -> Task<BenchmarkReport, any Error> { Task { try await run(on: client) } }
}

extension BenchmarkReport {
    var path: Path { settings.ordinaryClientReason == nil ? .fast : .ordinary }

    func verdict(_ conditions: String...) async -> (any Error)? {
        await thrown { try check(conditions.map { try Requirement($0) }) }
    }
}

extension Error {
    var benchmarkKind: BenchmarkError.Kind? { (self as? BenchmarkError)?.kind }
}

/// Within the 1% of a histogram.
func isNear(_ time: Duration, _ seconds: Double) -> Bool { abs(time.inSeconds - seconds) <= seconds / 100 }

extension Data {
    /// The text of each message in the body of a chat's request.
    var texts: [String] {
        withUnsafeBytes { JSONView($0)?["messages"].elements.compactMap { $0["content"].string } } ?? []
    }
}
