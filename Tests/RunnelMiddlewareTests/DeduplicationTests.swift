import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct DeduplicationTests {
    @TaskLocal private static var user: String = ""

    private let gate: Gate = Gate()
    private let sharing = Deduplicator()
    private let server: LoopbackServer

    init() throws {
        server = try LoopbackServer { [gate] in
            .text($0.headers[.authorization] ?? "ok").fault(.wait(gate), at: .head(after: 0))
        }
    }

    @Test func identicalRequestsShareOneExchangeWhileItIsInFlight() async throws {
        let api = server.client(sharing.middleware)
        let tasks = (0..<20).map { _ in Task { try await api.text("/") } }
        try await waitUntil("all wait") { sharing.waiterCount == 20 }
        gate.open()
        for task in tasks { #expect(try await task.value == "ok") }
        #expect(server.requests.count == 1)
        _ = try await api.text("/")
        #expect(server.requests.count == 2)
    }

    @Test func credentialsAndUnsafeMethodsNeverShareWhateverTheOrder() async throws {
        let api = server.client(sharing.middleware, .bearer { Self.user })
        let calls: [(user: String, request: Request)] = [
            ("a", .get("/")), ("b", .get("/")), ("c", .post("/")), ("c", .post("/")),
        ]
        let tasks = calls.map { call in
            Task { try await Self.$user.withValue(call.user) { try await api.data(for: call.request).data } }
        }
        try await waitUntil("each has its own exchange") { server.requests.count == 4 }
        gate.open()
        for (call, task) in zip(calls, tasks) { #expect(try await task.value.text == "Bearer \(call.user)") }
    }

    @Test(arguments: [1, 2])
    func theExchangeEndsWithItsLastWaiter(leaving: Int) async throws {
        let api = server.client(sharing.middleware)
        let tasks = (0..<2).map { _ in Task { try await api.text("/") } }
        try await waitUntil("both wait") { sharing.waiterCount == 2 && server.requests.count == 1 }
        for task in tasks.prefix(leaving) {
            task.cancel()
            #expect(await thrown { try await task.value } is CancellationError)
        }
        guard leaving == 1 else { return try await server.waitForClosedConnections() }
        gate.open()
        #expect(try await tasks[1].value == "ok" && server.requests.count == 1)
    }

    @Test func eachSharerDecodesWithItsOwnClientsCoding() async throws {
        struct Item: Decodable { let itemName: String? }
        let server = try LoopbackServer { [gate] _ in
            .text(#"{"item_name":"oar"}"#).fault(.wait(gate), at: .head(after: 0))
        }
        let tasks = [JSONCoding.snakeCase, .standard].map { coding in
            var api = server.client(sharing.middleware)
            api.coding = coding
            return Task { [api] in try await api.send(Endpoint<Item>.get("/")).itemName }
        }
        try await waitUntil("both wait") { sharing.waiterCount == 2 }
        gate.open()
        #expect(try await [tasks[0].value, tasks[1].value] == ["oar", nil])
        #expect(server.requests.count == 1)
    }
}
