import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelCurl

/// A lone exchange runs on its own task's thread for a moment.
struct BorrowingTests {
    @Test func aFarServerIsRarelyWaitedForAndANearOneNotAlways() {
        var far: Lingering = Lingering()
        var near: Lingering = Lingering()
        let misses: Int = (0..<2000).count { _ in
            guard far.takeChance() else { return false }
            far.noteMiss()
            return true
        }
        #expect(misses < 20)
        #expect((1900..<2000).contains((0..<2000).count { _ in near.takeChance() }))
    }

    @Test func theIOThreadFinishesWhatTheTaskBegan() async throws {
        let gate: Gate = Gate()
        let server: LoopbackServer = try LoopbackServer { request in
            request.path == "/late" ? .text("late").fault(.wait(gate), at: .body(after: 2)) : .text(request.path)
        }
        let api: Client = server.client()
        #expect(try await api.text("/warm") == "/warm")
        async let late: String = api.text("/late")
        try await waitUntil("the request has arrived") { server.requests.count == 2 }
        #expect(try await api.text("/beside") == "/beside")
        gate.open()
        #expect(try await late == "late")
    }

    @Test func tasksThatTakeTurnsGetTheirOwnAnswers() async throws {
        let server: LoopbackServer = try LoopbackServer { .text($0.path) }
        let api: Client = server.client()
        try await withThrowingTaskGroup(of: Void.self) { group in
            for task in 0..<3 {
                group.addTask {
                    for turn in 0..<100 * task {
                        let answer: String = try await api.text("/\(task)/\(turn)")
                        #expect(answer == "/\(task)/\(turn)")
                    }
                }
            }
            try await group.waitForAll()
        }
    }
}
