import RunnelCore

#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// When each operation of a rate or a trace is due, in seconds from the start of the warm-up.
struct Pace: Sendable {
    private enum Pattern {
        case even(rate: Double)
        /// Random times, but exactly as many as the rate gives, so that a short run has the load that it names.
        case poisson(rate: Double)
        case trace([Double], speed: Double)
    }

    /// The time in which another worker can be started.
    private static let lead: Double = 0.02

    /// That of the next operation; infinite after the last.
    private(set) var time: Double = 0
    /// Its place among all, counting those of a trace that were skipped.
    private(set) var index: Int = 0

    private let pattern: Pattern
    private let warmup: Double
    private let duration: Double
    private var random: SeededRandom
    /// The warm-up or the measured period, with the number of its operations that follow the next.
    private var stretch: (start: Double, length: Double, rest: Double) = (0, 0, 0)
    private var takenInStretch: Double = 0

    /// Returns `nil` if each operation starts as soon as it can.
    init?(of benchmark: Benchmark) {
        if let trace = benchmark.trace {
            pattern = .trace(trace.times, speed: benchmark.chat.speed)
        } else if let rate = benchmark.rate {
            pattern = benchmark.arrivals == .poisson ? .poisson(rate: rate) : .even(rate: rate)
        } else {
            return nil
        }
        warmup = benchmark.warmup.clamped.inSeconds
        duration = benchmark.plannedDuration.inSeconds
        random = SeededRandom(seed: benchmark.seed ?? .random(in: 0...Int.max))
        if warmup > 0 { begin(at: 0, length: warmup) } else { skipWarmup() }
    }

    var isInWarmup: Bool { time < warmup }

    /// How many workers must be waiting so that none of the operations is late.
    var readyCount: Int {
        switch pattern {
        case .even(let rate), .poisson(let rate):
            return Int(min(rate * Self.lead, 1000)) + 2
        case .trace(let times, let speed):
            var (first, most) = (0, 0)
            for (last, time) in times.enumerated() {
                while time - times[first] > Self.lead * speed { first += 1 }
                most = max(most, last + 1 - first)
            }
            return min(most, 1000) + 2
        }
    }

    mutating func advance() {
        index += 1
        takenInStretch += 1
        switch pattern {
        case .trace:
            time = time(ahead: 0)
        case _ where stretch.rest < 1:
            if stretch.start < warmup { skipWarmup() } else { time = .infinity }
        case .even(let rate):
            time = stretch.start + takenInStretch / rate
            stretch.rest -= 1
        case .poisson:
            // The earliest of the times that are left, if each is anywhere in the rest of the stretch.
            let share = -expm1(log1p(-Double.random(in: 0..<1, using: &random)) / stretch.rest)
            time += (stretch.start + stretch.length - time) * share
            stretch.rest -= 1
        }
    }

    /// Moves on to the first operation of the measured period.
    mutating func skipWarmup() {
        guard case .trace = pattern else { return begin(at: warmup, length: duration) }
        while isInWarmup { advance() }
    }

    /// The time of the operation that many after the next. For random arrivals it is an estimate.
    func time(ahead count: Int) -> Double {
        guard case .trace(let times, let speed) = pattern else { return time + Double(count) * meanGap }
        return index + count < times.count ? times[index + count] / speed : .infinity
    }

    /// How many operations from the next on are due before `end`, by the same estimate.
    func count(before end: Double) -> Int {
        guard time < end else { return 0 }
        guard case .trace = pattern else { return Int(min(Self.whole((end - time) / meanGap), stretch.rest + 1, 1e15)) }
        return (0...).first { time(ahead: $0) >= end } ?? 0
    }

    private var meanGap: Double {
        guard case .even(let rate) = pattern else {
            return (stretch.start + stretch.length - time) / (stretch.rest + 1)
        }
        return 1 / rate
    }

    private mutating func begin(at start: Double, length: Double) {
        switch pattern {
        case .even(let rate), .poisson(let rate):
            stretch = (start, length, max(1, Self.whole(length * rate)) - 1)
            takenInStretch = 0
            time = start
        case .trace:
            break
        }
    }

    /// Rounds up, less a little, so that an error of rounding adds no operation.
    private static func whole(_ count: Double) -> Double { max(0, count - 1e-6).rounded(.up) }
}
