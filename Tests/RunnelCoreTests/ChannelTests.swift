import RunnelCore
import TestSupport
import Testing

extension Int: ChannelElement {
    @usableFromInline package var cost: Int { 1 }
}

struct ChannelTests {
    @Test func consumersShareEveryElementOnceAndTheProducerIsHeldBack() async throws {
        let channel = Channel<Int>(limit: 10)
        let takenCount = Locked(0)
        let taken = try await withThrowingTaskGroup(of: [Int].self) { group in
            for _ in 0..<3 {
                group.addTask {
                    var own: [Int] = []
                    while let element = try await channel.receive() {
                        own.append(element)
                        takenCount.withLock { $0 += 1 }
                    }
                    return own
                }
            }
            for start in stride(from: 0, to: 2000, by: 4) {
                if channel.isFull { try await channel.waitForRoom() }
                // Each consumer may hold one that it has not counted yet.
                #expect(start - takenCount.current < 10 + 3)
                channel.send(Array(start..<start + 4))
            }
            channel.finish(with: .success(()))
            return try await group.all()
        }
        #expect(taken.allSatisfy { $0 == $0.sorted() } && taken.joined().sorted() == Array(0..<2000))
    }

    @Test func elementsComeBeforeTheFirstEnd() async throws {
        let channel = Channel<Int>(limit: 10)
        channel.send([1])
        channel.finish(with: .failure(HTTPError.connectionLost("Lost.")))
        channel.finish(with: .success(()))
        channel.send([2])
        #expect(try await channel.receive() == 1)
        #expect(await thrown(channel.receive)?.kind == .connectionLost)
    }

    @Test func droppingOverflowFreesTheProducer() async throws {
        let channel = Channel<Int>(limit: 2)
        channel.send([1, 2])
        async let room: Void = channel.waitForRoom()
        channel.dropOverflow()
        try await room
        channel.send([3])
        #expect([channel.takeIfWaiting(), channel.takeIfWaiting(), channel.takeIfWaiting()] == [1, 2, nil])
    }
}
