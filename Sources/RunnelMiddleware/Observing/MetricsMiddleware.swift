import RunnelCore

/// How one exchange went.
public struct ExchangeReport: Sendable {
    /// The request as it was sent.
    public let request: Request
    /// The reply's head with its metrics, if one came.
    public fileprivate(set) var head: ResponseHead?
    /// The bytes of the body that were read, after decompression.
    public fileprivate(set) var bodySize: Int64 = 0
    /// The time until the body ended, failed or was left.
    public fileprivate(set) var duration: Duration = .zero
    /// Why the exchange failed, if it did.
    public fileprivate(set) var error: (any Error)?
}

extension Middleware where Self == BuiltInMiddleware {
    /// Passes a report to `deliver` once each exchange is over, including each redirect and each try.
    public static func metrics(_ deliver: @escaping @Sendable (ExchangeReport) -> Void) -> Self {
        Self(at: .wire) { request, next in
            let meter = Meter(ExchangeReport(request: request), clock: next.clock, deliver: deliver)
            do {
                var response = try await next(request)
                meter.report.head = response.head
                meter.base = response.body.makeAsyncIterator()
                response.body = ResponseBody(source: meter)
                return response
            } catch {
                meter.report.error = error
                throw error
            }
        }
    }
}

/// Delivers its report when it is released, which is how every body ends.
private final class Meter: ChunkSource {
    var report: ExchangeReport
    var base: (any ChunkSource)?

    private let stopwatch: Stopwatch
    private let deliver: @Sendable (ExchangeReport) -> Void

    init(_ report: ExchangeReport, clock: any Clock<Duration>, deliver: @escaping @Sendable (ExchangeReport) -> Void) {
        self.report = report
        stopwatch = Stopwatch(clock)
        self.deliver = deliver
    }

    deinit {
        report.duration = stopwatch.elapsed
        deliver(report)
    }

    func next() async throws -> Data? {
        do {
            let chunk = try await base?.next()
            report.bodySize += Int64(chunk?.count ?? 0)
            return chunk
        } catch {
            report.error = error
            throw error
        }
    }
}
