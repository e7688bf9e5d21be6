import RunnelCore
import RunnelEngine

/// A connection that libcurl has made, for a caller that speaks HTTP/1.1 itself, one request at a time.
///
/// It is for one task, which runs on its event loop, and so never at the same time as its receiver.
package final class BareConnection {
    private let exchange: Exchange
    private let writer: TunnelWriter
    /// The bytes that no receiver has taken. Releasing it closes the connection.
    package private(set) var unreceived: any ChunkSource

    init(exchange: Exchange, writer: TunnelWriter, unreceived: any ChunkSource) {
        self.exchange = exchange
        self.writer = writer
        self.unreceived = unreceived
    }

    /// Starts the total time limit anew. Returns `false` if the server has closed, or has sent what nobody asked for.
    package func startNextRequest() -> Bool { exchange.startNextRequest() }

    /// Stops the total time limit until the next request.
    package func endRequest() { exchange.endRequest() }

    /// Sends `request`, and passes what arrives to `receiver`.
    ///
    /// - Returns: `true` once `receiver` stops, or `false` if the server closes first.
    /// - Throws: If the connection fails, a time limit passes or the task is cancelled.
    package func send(_ request: [UInt8], receiver: any ByteReceiver) async throws -> Bool {
        writer.receiver = receiver
        defer { writer.receiver = nil }
        writer.write(request)
        while let early = try await unreceived.next() {
            // An empty chunk says that the receiver has stopped. Any other was read before there was a receiver.
            switch early.isEmpty
                ? .stop : early.withUnsafeBytes({ receiver.receive($0, age: .zero, isSending: writer.backlog > 0) })
            {
            case .readOn, .leave: break
            case .send(let next): writer.write(next)
            case .stop: return true
            }
        }
        return false
    }
}

extension CurlTransport {
    /// The most I/O threads.
    package var eventLoopCount: Int { max(1, configuration.eventLoopCount) }

    /// Whether `request` would go out as HTTP/1.1 straight to its server, and so could take a bare connection.
    package func sendsPlainHTTP1(_ request: Request) -> Bool {
        !configuration.offersHTTP2(for: request) && configuration.proxy(for: request.target) == nil
    }
}
