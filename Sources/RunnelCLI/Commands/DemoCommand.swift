import RunnelKit
import RunnelTesting

extension Command {
    static let demo: Command = Command(
        name: "demo", operands: "", summary: "Show the toolkit at work against a local server that keeps failing",
        examples: ["runnel demo"], groups: [.messages], run: { try await Demo(context: $0).run() })
}

/// Real transfers over real sockets, each checked against what the server holds.
private struct Demo: Sendable {
    private static let eventCount: Int = 9
    private static let fileSize: Int = 24 << 20

    private let context: Context
    private let client: Client
    private let server: LoopbackServer
    private let file: Data
    private let retry: RetryPolicy = RetryPolicy(limit: 3, backoff: Backoff(initial: .milliseconds(200)))

    init(context: Context) throws {
        guard context.arguments.operands.isEmpty else { throw Failure.usage("runnel demo takes no arguments.") }
        let file: Data = (0..<Self.fileSize / 8).map { UInt64($0) &* 0x9E37_79B9_7F4A_7C15 }.withUnsafeBytes {
            Data($0)
        }
        var configuration: CurlTransport.Configuration = CurlTransport.Configuration()
        configuration.route = .direct
        self.context = context
        self.file = file
        server = try LoopbackServer { $0.path == "/feed" ? Self.feed(for: $0) : Self.serve(file, for: $0) }
        client = Client(baseURL: server.url, middleware: context.logging, transport: CurlTransport(configuration))
    }

    func run() async throws {
        try say("A server at \(server.url) will break its connections on purpose.")
        try await followFeed()
        try await download()
    }

    /// Three whole events and half of the next, and then the connection is cut.
    private static func feed(for request: RecordedRequest) -> Reply {
        let next: Int = (request.headers[.lastEventID].flatMap { Int($0) } ?? 0) + 1
        let events: [String] = (next..<next + 3).map { "id: \($0)\ndata: tick \($0)\n\n" }
        guard next + 3 <= eventCount else { return .events(events + ["data: END\n\n"]) }
        return .events(events + ["id: \(next + 3)\ndata: ti"]).throttled(bytesPerSecond: 300).fault(.cut, at: .end)
    }

    private static func serve(_ file: Data, for request: RecordedRequest) -> Reply {
        .file(file, for: request).throttled(bytesPerSecond: 16 << 20).fault(.reset, at: .body(after: fileSize / 2))
    }

    private func followFeed() async throws {
        try say("\n1. An event feed that is cut in the middle of every fourth event")
        let options: StreamOptions = StreamOptions(until: [.data("END")], retry: retry) { state in
            if case .waiting(let delay, _) = state { try? say("   (connection lost; back in \(delay.asText))") }
        }
        var seen: [String] = []
        for try await event in client.events(for: .get("/feed"), options: options) {
            try say("   \(event.data)")
            seen.append(event.data)
        }
        try check(
            seen == (1...Self.eventCount).map { "tick \($0)" },
            "\(seen.count) events over \(server.requests.count) connections, each once and in order")
    }

    private func download() async throws {
        try say("\n2. A \(file.count.asSize) download that is stopped, started again, and then reset by the server")
        let folder: String = File.temporaryPath()
        defer { try? FileManager.default.removeItem(atPath: folder) }
        let path: String = folder + "/demo.bin"
        let sentBefore: Int = server.bodyBytesSent
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask { try await fetch(to: path) }
            try await waitUntil("a quarter has arrived") { server.bodyBytesSent - sentBefore > file.count / 4 }
            group.cancelAll()
        }
        try say("   stopped with \((FileStatus(path: path + ".part")?.size ?? 0).asSize) on disk")
        try await fetch(to: path)
        let isExact: Bool = try File(path, .read).readAll(limit: file.count) == file
        try check(
            isExact, "every byte is right, and the server sent \((server.bodyBytesSent - sentBefore).asSize) in all")
    }

    private func fetch(to path: String) async throws {
        let display: ProgressDisplay = ProgressDisplay(style: nil, console: context.console)
        _ = try await display.show {
            try await client.download(
                "/demo.bin", to: path, options: DownloadOptions(retry: retry), progress: { display.update($0) })
        }
    }

    private func check(_ holds: Bool, _ claim: String) throws {
        guard holds else { throw Failure(exitCode: .internalError, sentence: "This check failed: \(claim).") }
        try say("   ok: \(claim)")
    }

    private func say(_ text: String) throws {
        try Output().write(Array("\(text)\n".utf8))
    }
}
