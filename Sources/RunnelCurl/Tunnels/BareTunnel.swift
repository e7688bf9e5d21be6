import RunnelCore
import RunnelEngine

/// A tunnel, as a caller that speaks HTTP itself holds it.
final class BareTunnel: BareConnection {
    /// It is made and called on one event loop.
    private struct LoopClosure: @unchecked Sendable {
        let call: () -> Bool
    }

    let speaksHTTP2: Bool
    let metrics: Metrics

    private let exchange: Exchange
    private let multi: MultiHandle
    /// Releasing it closes the connection.
    private let body: ResponseBody

    init(_ opening: Response, of exchange: Exchange, on multi: MultiHandle, offersHTTP2: Bool) {
        self.exchange = exchange
        self.multi = multi
        body = opening.body
        metrics = opening.head.metrics
        let agreement = multi.assumeIsolated { $0.tunnel(of: exchange)?.tls?.hasAgreedOnHTTP2 }
        speaksHTTP2 = exchange.request.target.scheme == "https" ? agreement == true : offersHTTP2
        // The total time limit is for one request, and not for the connection.
        exchange.endRequest()
    }

    func start(with handler: any ConnectionHandler) {
        nonisolated(unsafe) let handler = handler
        multi.assumeIsolated { [exchange] in
            $0.tunnel(of: exchange)?.handler = handler
            $0.resume(exchange, .receiving)
        }
    }

    func flush() { multi.assumeIsolated { [exchange] in $0.flush(exchange) } }

    var delivery: Delivery {
        multi.assumeIsolated { [exchange] in $0.tunnel(of: exchange)?.delivery }
            ?? Delivery(waitingCount: .max, isDead: true)
    }

    func poll(every interval: Duration, _ look: @escaping () -> Bool) {
        Task.detached(executorPreference: multi.taskExecutor) { [exchange, look = LoopClosure(call: look)] in
            repeat { try await Task.sleep(for: interval) } while !exchange.hasEnded && look.call()
        }
    }

    func close() { exchange.abort(with: CancellationError()) }
}
