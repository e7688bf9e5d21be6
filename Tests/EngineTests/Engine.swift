import RunnelKit
import RunnelURLSession
import TestSupport

/// The engines that the conformance suite runs against.
enum Engine: CaseIterable {
    case curl, urlSession

    /// The engines but one, which cannot pass a test for the reason given.
    static func all(but excluded: Engine, because reason: String) -> [Engine] { allCases.filter { $0 != excluded } }

    func make(clock: any Clock<Duration> = ContinuousClock()) -> any Transport {
        self == .curl ? CurlTransport.isolated(clock: clock) : URLSessionTransport(clock: clock)
    }
}

extension Transport {
    func fetch(_ request: Request) async throws -> (head: ResponseHead, body: Data) {
        let response: Response = try await send(request)
        return (response.head, try await response.body.collect(upTo: .max))
    }

    var unfinishedCount: Int? {
        (self as? CurlTransport)?.exchangeCount ?? (self as? URLSessionTransport)?.exchangeCount
    }
}
