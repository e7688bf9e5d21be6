import RunnelCore

/// What a published message says of itself, so that a subscriber needs no table to time it.
struct Mark: Equatable {
    let number: Int
    /// On the run's stopwatch, to the microsecond.
    let due: Duration
}

/// Writes the marks of one run as text, and finds them again in whatever a server has made of its messages.
///
/// A mark is `rn`, the run's name, and its number, its time and a check in hexadecimal, with dashes between them.
/// The check keeps one that a server has cut or changed from counting.
struct MarkCoder: Sendable {
    private static let widths: [Int] = [10, 13, 8]

    private let prefix: [UInt8]
    private let key = UInt64.random(in: 0...(.max))

    init() { prefix = Array("rn\(UInt32.random(in: 0...(.max)).padded(to: 8, radix: 16))".utf8) }

    func text(of mark: Mark) -> String {
        let (number, time) = (UInt64(mark.number), UInt64(mark.due.clamped.inNanoseconds / 1000))
        let fields = zip([number, time, check(number, time)], Self.widths).map { $0.padded(to: $1, radix: 16) }
        return ([String(utf8: prefix)] + fields).joined(separator: "-")
    }

    /// Visits each mark of this run in `message` once, however often it is there.
    func forEach(in message: UnsafeRawBufferPointer, _ visit: (Mark) -> Void) {
        // Nearly every message has one mark, which then needs no set.
        var first: Int?
        var others: Set<Int> = []
        var offset = 0
        while let end = prefix.withUnsafeBytes({ message.endOfFirst($0, from: offset) }) {
            offset = end
            guard let mark = read(message, at: &offset), mark.number != first else { continue }
            guard first == nil || others.insert(mark.number).inserted else { continue }
            first = first ?? mark.number
            visit(mark)
        }
    }

    private func read(_ message: UnsafeRawBufferPointer, at offset: inout Int) -> Mark? {
        guard let number = Self.field(0, of: message, at: &offset), let time = Self.field(1, of: message, at: &offset),
            Self.field(2, of: message, at: &offset) == check(number, time)
        else { return nil }
        return Mark(number: Int(number), due: .microseconds(Int64(time)))
    }

    private static func field(_ index: Int, of message: UnsafeRawBufferPointer, at offset: inout Int) -> UInt64? {
        let end = offset + 1 + widths[index]
        guard end <= message.count, message[offset] == UInt8(ascii: "-") else { return nil }
        var value: UInt64 = 0
        for byte in message.part(offset + 1, end) {
            guard let digit = byte.hexValue else { return nil }
            value = value << 4 | UInt64(digit)
        }
        offset = end
        return value
    }

    private func check(_ number: UInt64, _ time: UInt64) -> UInt64 {
        var random = SeededRandom(seed: Int(truncatingIfNeeded: key ^ time ^ number &* 0x9E37_79B9_7F4A_7C15))
        return random.next() >> 32
    }
}
