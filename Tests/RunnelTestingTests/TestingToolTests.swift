import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct TestingToolTests {
    @Test func theManualClockWakesOnlyWhatIsDue() async throws {
        let clock = ManualClock()
        let short: Task<Void, any Error> = Task { try await clock.sleep(for: .seconds(1)) }
        let long: Task<Void, any Error> = Task { try await clock.sleep(for: .seconds(5)) }
        try await waitUntil("both sleep") { clock.pendingSleeps.count == 2 }
        clock.advance(by: .seconds(2))
        try await short.value
        #expect(clock.pendingSleeps == [.seconds(3)])
        long.cancel()
        #expect(await thrown { try await long.value } is CancellationError && clock.pendingSleeps.isEmpty)
    }

    @Test func aWaitThatFailsSaysForWhat() async {
        #expect(
            await thrown { try await waitUntil("pigs fly", timeout: .zero) { false } }?.text.includes("pigs fly")
                == true)
    }

    @Test(arguments: [
        ("bytes=2-4", 206, "234"), ("bytes=8-99", 206, "89"), ("bytes=-3", 206, "789"), ("bytes=10-", 416, ""),
        ("bytes=x", 200, "0123456789"),
    ])
    func filesAreServedByRange(range: String, status: Int, body: String) async throws {
        let server = try LoopbackServer { .file(Data("0123456789"), for: $0) }
        let response: Response = try await server.client().sendUnchecked(.get("/", headers: [.range: range]))
        #expect(response.head.status.code == status)
        #expect(try await response.body.collect(upTo: 10).text == body)
    }

    @Test func aFaultFallsExactlyAtItsOffset() async throws {
        let server = try LoopbackServer(.events(["abc", "def"]).fault(.cut, at: .body(after: 4)))
        let (pieces, error): ([Data], (any Error)?) = try await server.client().bytes(for: .get("/")).bytes.outcome()
        #expect(pieces.map(\.text).joined() == "abcd" && error?.kind == .connectionLost && server.bodyBytesSent == 4)
    }

    @Test func aStoppedServerClosesItsConnections() async throws {
        let server = try LoopbackServer(.events(["a"]).fault(.stall, at: .end))
        let (bytes, _): (ResponseBody, ResponseHead) = try await server.client().bytes(for: .get("/"))
        server.stop()
        #expect(await bytes.outcome().error?.kind == .connectionLost)
    }
}
