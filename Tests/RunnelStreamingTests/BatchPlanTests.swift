import RunnelCore
import Testing

@testable import RunnelStreaming

struct BatchPlanTests {
    @Test(arguments: 0..<20)
    func eachMessageIsHandledOrSetAsideOnceAndInOrder(seed: Int) throws {
        var random = SeededRandom(seed: seed)
        let count = random.number(1...200)
        let bad = Set((0..<random.number(0...8)).map { _ in random.number(0...count - 1) })
        var plan = BatchPlan(retries: random.number(0...2), keepsDeadLetters: true)
        var settled: [Int] = []
        var letters: Set<Int> = []
        plan.begin(count: count)
        while let part = plan.part {
            if bad.isDisjoint(with: part) {
                settled += part
                plan.succeed()
            } else if plan.fail() == .keepAsDeadLetter {
                settled += part
                letters.formUnion(part)
                plan.skip()
            }
        }
        #expect(settled == Array(0..<count) && letters == bad)
    }

    @Test func onlyTheWholeBatchAndSingleMessagesAreRetried() {
        var plan = BatchPlan(retries: 1, keepsDeadLetters: true)
        plan.begin(count: 4)
        let remedies = (0..<5).map { _ in plan.fail() }
        #expect(remedies == [.retry(earlierCount: 0), .halve, .halve, .retry(earlierCount: 0), .keepAsDeadLetter])
    }

    @Test func withoutDeadLettersNothingIsSplit() {
        var plan = BatchPlan(retries: 0, keepsDeadLetters: false)
        plan.begin(count: 4)
        #expect(plan.fail() == .giveUp && plan.part == 0..<4)
    }

    @Test(arguments: [false, true])
    func aStreakOfDeadLettersBlamesTheHandler(isInterrupted: Bool) {
        var plan = BatchPlan(retries: 0, keepsDeadLetters: true)
        for _ in 0..<20 {
            plan.begin(count: 1)
            #expect(plan.fail() == .keepAsDeadLetter)
            plan.skip()
        }
        plan.begin(count: 1)
        if isInterrupted { plan.succeed() }
        plan.begin(count: 1)
        #expect(plan.fail() == (isInterrupted ? .keepAsDeadLetter : .blameHandler))
    }
}
