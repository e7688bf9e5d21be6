import Testing

@testable import RunnelKit

struct DeliveryTallyTests {
    @Test func onlyTheLastConnectionsOpeningCountsAsUnsent() {
        var tally = DeliveryTally()
        tally.beginConnection(steps: [.text("hello")])
        tally.countOpening()
        for _ in 0..<2 { tally.countInput() }
        tally.endConnection(unwritten: 3, evidence: .none)
        #expect(tally.unsent == 2 && tally.unsentOpening == 1 && tally.unconfirmed == 0)
        tally.beginConnection(steps: [.text("hello")])
        tally.countOpening()
        #expect(tally.unsent == 2 && tally.unsentOpening == 0)
    }

    @Test func inputIsUnsentConfirmedOrInDoubt() {
        var tally = DeliveryTally()
        for _ in 0..<10 { tally.countInput() }
        tally.confirmed = 5
        tally.endConnection(unwritten: 2, evidence: .none)
        tally.countInput()
        tally.endConnection(unwritten: 0, evidence: .enough)
        #expect(tally.unsent == 2 && tally.unconfirmed == 3)
    }
}
