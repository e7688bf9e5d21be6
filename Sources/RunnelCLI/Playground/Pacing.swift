import Glibc
import RunnelCore

/// Applies the faults to the bytes that a client sends.
struct FaultyLink {
    private struct Dropped: Error {}

    private let faults: Playground.Faults
    private let stopwatch: Stopwatch = Stopwatch()
    private var count: Int = 0

    init(faults: Playground.Faults) { self.faults = faults }

    mutating func carry(_ bytes: Data, to take: (Data) throws -> Void) throws {
        let kept = bytes.prefix((faults.dropAfter ?? .max) - count)
        count += kept.count
        try take(kept)
        guard kept.count == bytes.count else { throw Dropped() }
        if let rate = faults.bytesPerSecond {
            block(for: Duration(clampingSeconds: Double(count) / Double(rate)) - stopwatch.elapsed)
        }
    }
}

/// Numbered events, each made when its time has come.
struct PacedEvents: Sequence, Sendable {
    /// A client that has gone is noticed only at the next event.
    static let longestInterval: Duration = .seconds(60)

    let numbers: ClosedRange<Int64>
    let interval: Duration
    let text: @Sendable (Int64) -> String

    func makeIterator() -> some IteratorProtocol<Data> {
        numbers.lazy.map { number in
            if number > numbers.lowerBound { block(for: interval) }
            return Data(text(number).utf8)
        }.makeIterator()
    }
}

/// Each connection has a thread to itself.
func block(for time: Duration) {
    guard time > .zero else { return }
    usleep(UInt32(min(time.clamped, .seconds(3600)).inSeconds * 1e6))
}
