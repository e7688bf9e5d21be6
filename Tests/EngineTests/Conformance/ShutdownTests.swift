import RunnelKit
import RunnelTesting
import RunnelURLSession
import TestSupport
import Testing

struct ShutdownTests {
    private func shutDown(_ transport: any Transport) async {
        await (transport as? CurlTransport)?.shutdown()
        await (transport as? URLSessionTransport)?.shutdown()
    }

    @Test(arguments: Engine.allCases)
    func transfersFailConnectionsCloseAndLaterCallsThrow(engine: Engine) async throws {
        let server = try LoopbackServer { request in
            switch request.path {
            case "/stream": .events(["data: a\n\n"]).fault(.stall, at: .end)
            case "/silent": .text().fault(.stall, at: .head(after: 0))
            default: .text("kept alive")
            }
        }
        let transport = engine.make()
        let api = Client(baseURL: server.url, middleware: [.retry(.quick(3))], transport: transport)
        let isOpen = Locked(false)
        let options = StreamOptions { if case .open = $0 { isOpen.replace(with: true) } }
        async let feed = api.events(for: .get("/stream"), options: options).outcome().error
        async let silent = thrown { try await api.text("/silent") }
        try await waitUntil("both are under way") { isOpen.current && server.requests.count == 2 }
        #expect(try await api.text("/") == "kept alive")

        await shutDown(transport)
        #expect(await [feed?.kind, silent?.kind] == [.shutDown, .shutDown])
        try await server.waitForClosedConnections()
        let later = await thrown { try await api.text("/") }?.transport
        #expect(later?.kind == .shutDown && later?.mayHaveBeenSent == false)
        await shutDown(transport)
        #expect(server.requests.count == 3 && transport.unfinishedCount == 0)
    }

    @Test(arguments: Engine.allCases)
    func callsThatRaceWithItEndOneWayOrTheOther(engine: Engine) async throws {
        let server = try LoopbackServer(.text("ok"))
        for round in 0..<15 {
            let transport = engine.make()
            await withTaskGroup(of: Void.self) { group in
                for index in 0..<8 {
                    if index == round % 8 { group.addTask { await shutDown(transport) } }
                    group.addTask {
                        let error = await thrown { try await transport.fetch(.get(server.url("/"))) }
                        #expect(error == nil || error?.kind == .shutDown)
                    }
                }
            }
        }
        try await server.waitForClosedConnections()
    }
}
