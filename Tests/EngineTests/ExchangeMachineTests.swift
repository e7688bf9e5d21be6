import RunnelCore
import TestSupport
import Testing

@testable import RunnelEngine

struct ExchangeMachineTests {
    /// Invariants: the reader gets the accepted bytes once and in order, and before the first end; the buffer passes its
    /// limit by one delivery at most; a paused engine is resumed; and every waiter is woken exactly once.
    @Test(arguments: 0..<200)
    func randomEventsKeepTheInvariants(seed: Int) {
        var random = SeededRandom(seed: seed)
        var machine = ExchangeMachine<Int>(Request("/"), bufferLimit: 100, now: .zero)
        var accepted = Data()
        var read = Data()
        var hasHead = false
        var hasSentHead = false
        var isPaused = false
        var firstEnd: Bool?
        var waiter: Int?

        func wake() {
            guard let woken = machine.takeWaiterIfReady() else { return }
            #expect(waiter.moveOut() == woken)
        }
        /// Returns whether the reader has reached the end.
        func readOnce(as id: Int) -> Bool {
            if !hasHead, case .take = machine.readHead() { hasHead = true }
            switch machine.readChunk() {
            case .take(let chunk, let resumesEngine):
                #expect(hasHead && !chunk.isEmpty && chunk.count < 100 + 60 && resumesEngine == isPaused)
                read += chunk
                isPaused = false
            case .wait:
                #expect(machine.wait(id, at: .zero) == nil && read == accepted && !isPaused)
                waiter = id
            case .end(let result):
                #expect(read == accepted && firstEnd == ((try? result.get()) != nil))
                return true
            }
            return false
        }

        for step in 0..<200 {
            switch random.number(0...99) {
            case 0..<10:
                #expect(machine.beginSending(at: .zero) == (firstEnd == nil))
                machine.receive(ResponseHead())
                hasSentHead = hasSentHead || firstEnd == nil
            case 10..<60 where hasSentHead && firstEnd == nil && !isPaused:
                let bytes = Data.noise(random.number(1...60), seed: step)
                isPaused = !bytes.withUnsafeBytes { machine.receive($0, evenIfFull: false) }
                if !isPaused { accepted += bytes }
            case 60..<80:
                wake()
            case 80:
                let succeeds = random.pick([true, false])
                machine.end(with: succeeds ? .success(()) : .failure(CancellationError()))
                firstEnd = firstEnd ?? succeeds
            default:
                if waiter == nil { _ = readOnce(as: step) }
            }
        }
        machine.end(with: .success(()))
        firstEnd = firstEnd ?? true
        wake()
        #expect(waiter == nil && (readOnce(as: 0) || readOnce(as: 0)) && machine.nextLimit(now: .zero) == nil)
    }

    @Test func onlyTimeSpentWaitingForThePeerIsSilence() {
        var machine = ExchangeMachine<Int>(Request("/"), bufferLimit: 1, now: .zero)
        #expect(machine.nextLimit(now: .zero)?.cause == .connectTimeout)
        _ = machine.beginSending(at: .seconds(1))
        #expect(machine.nextLimit(now: .seconds(500))?.time == .seconds(560))
        _ = machine.wait(1, at: .seconds(500))
        #expect(machine.nextLimit(now: .seconds(550))?.time == .seconds(560))
        machine.setIdleTimerPaused(true, at: .seconds(550))
        #expect(machine.nextLimit(now: .seconds(700))?.time == .seconds(760))
    }
}
