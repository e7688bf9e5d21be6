import RunnelBench
import RunnelKit
import RunnelTesting

/// What a benchmark without a URL measures.
struct OwnServer {
    let server: LoopbackServer
    let url: String

    init(for kind: Benchmark.Kind) throws {
        server = kind == .chat ? try Playground(faults: Playground.Faults()).start() : try Self.plainServer(for: kind)
        url = server.url(kind == .chat ? TimedChat.path : "/")
    }

    private static func plainServer(for kind: Benchmark.Kind) throws -> LoopbackServer {
        let events = Data(String(repeating: "data: \(String(repeating: "x", count: 112))\n\n", count: 100).utf8)
        let file = Data(count: kind == .download ? 16 << 20 : 0)
        let broker = Broker()
        return try LoopbackServer(recordedBodyLimit: kind == .feed ? 1 << 20 : 0, recordedRequestLimit: 0) { request in
            switch kind {
            case .feed: broker.reply(to: request)
            case .sse:
                .chunks(repeatElement(events, count: 100), headers: [.contentType: MediaType.eventStream.description])
            case .download: .data(file)
            case .ws: .webSocket(for: request) { try $0.echo() }
            default: .text("ok")
            }
        }
    }
}
