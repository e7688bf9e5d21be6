import RunnelCore

#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// A position that is a number or an RFC 3339 time, so that an earlier one can be worked out.
struct OrderedPosition {
    private static let year2001: Int64 = 978_307_200

    /// The position one unit earlier, which for an RFC 3339 time is a second. It is written the same way.
    let predecessor: String

    private let whole: Int64
    private let fraction: Double
    private let isDate: Bool

    init?(_ text: String) {
        let (digits, decimals) = text.cut(at: ".")
        if let number = digits.decimal, number > 0, decimals?.utf8.allSatisfy(\.isDigit) ?? true {
            self.init(
                number, fraction: decimals, predecessor: "\(number - 1)" + text.dropFirst(digits.count), isDate: false)
        } else {
            self.init(date: Array(text.utf8))
        }
    }

    /// Whether it is an RFC 3339 time, or a Unix time in seconds, milliseconds or microseconds from 2001 to tomorrow.
    func isTime(now: Date) -> Bool {
        let tomorrow = now.timeIntervalSince1970 + 86_400
        return isDate
            || [1, 1000, 1_000_000].contains { whole / $0 >= Self.year2001 && Double(whole / $0) <= tomorrow }
    }

    /// Whether both positions are ordered, and the first is the later one.
    static func isAfter(_ position: String, _ other: String) -> Bool {
        guard let later = OrderedPosition(position), let earlier = OrderedPosition(other) else { return false }
        return later.isDate == earlier.isDate && (later.whole, later.fraction) > (earlier.whole, earlier.fraction)
    }

    private init(_ whole: Int64, fraction digits: String?, predecessor: String, isDate: Bool) {
        self.whole = whole
        self.predecessor = predecessor
        self.isDate = isDate
        fraction = Double("0." + (digits ?? "0")) ?? 0
    }

    /// Reads `2026-03-01T12:00:00`, any fraction, and any `Z` or offset such as `+01:00`.
    private init?(date bytes: [UInt8]) {
        func shape(of bytes: ArraySlice<UInt8>) -> String {
            String(utf8: bytes.map { $0.isDigit ? UInt8(ascii: "0") : $0 }).asciiLowercased
        }
        func numbers(in bytes: ArraySlice<UInt8>) -> [Int32] {
            bytes.split { !$0.isDigit }.compactMap { Int32(String(utf8: $0)) }
        }
        guard ["0000-00-00t00:00:00", "0000-00-00 00:00:00"].contains(shape(of: bytes.prefix(19))) else { return nil }
        let rest = bytes[19...]
        let decimals = rest.first == UInt8(ascii: ".") ? rest.dropFirst().prefix(while: \.isDigit) : nil
        let zone = rest[(decimals?.endIndex ?? rest.startIndex)...]
        guard ["", "z", "+00:00", "-00:00"].contains(shape(of: zone)) else { return nil }

        let fields = numbers(in: bytes.prefix(19))
        var parts = tm()
        (parts.tm_year, parts.tm_mon, parts.tm_mday) = (fields[0] - 1900, fields[1] - 1, fields[2])
        (parts.tm_hour, parts.tm_min, parts.tm_sec) = (fields[3], fields[4], fields[5] - 1)
        // This carries a second of -1 into the other fields.
        let earlier = Int64(timegm(&parts))
        let day = [(parts.tm_year + 1900).padded(to: 4), (parts.tm_mon + 1).padded(to: 2), parts.tm_mday.padded(to: 2)]
        let time = [parts.tm_hour, parts.tm_min, parts.tm_sec].map { $0.padded(to: 2) }
        let offset = zip(numbers(in: zone), [3600, 60]).reduce(0) { $0 + Int64($1.0 * $1.1) }
        self.init(
            earlier + 1 + (zone.first == UInt8(ascii: "-") ? offset : -offset),
            fraction: decimals.map(String.init(utf8:)),
            predecessor: day.joined(separator: "-") + String(utf8: bytes[10...10]) + time.joined(separator: ":")
                + String(utf8: rest),
            isDate: true)
    }
}
