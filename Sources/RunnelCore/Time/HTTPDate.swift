/// The dates of `Date`, `Last-Modified`, `Retry-After` and the like.
package enum HTTPDate {
    private static let months: [String] = [
        "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
    ]
    private static let weekdays: [String] = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"]
    private static let calendar: Calendar = {
        var calendar: Calendar = Calendar(identifier: .gregorian)
        calendar.timeZone = .gmt
        return calendar
    }()

    /// Finds the time, day, month and year in any order (RFC 6265, section 5.1.1), which covers HTTP's three forms.
    package static func parse(_ text: String) -> Date? {
        var parts: DateComponents = DateComponents()
        for bytes in text.utf8.split(whereSeparator: { !$0.isLetter && !$0.isDigit && $0 != UInt8(ascii: ":") }) {
            let word: String = String(utf8: bytes)
            let numbers: [Int] = word.pieces(between: ":").compactMap { $0.decimal.flatMap { Int(exactly: $0) } }
            if parts.hour == nil, numbers.count == 3, word.count <= 8 {
                (parts.hour, parts.minute, parts.second) = (numbers[0], numbers[1], numbers[2])
            } else if parts.day == nil, numbers.count == 1, word.count <= 2 {
                parts.day = numbers[0]
            } else if parts.month == nil,
                let month = months.firstIndex(where: { word.lowercased().hasPrefix($0.lowercased()) })
            {
                parts.month = month + 1
            } else if parts.year == nil, numbers.count == 1, (2...4).contains(word.count) {
                parts.year = numbers[0] + (numbers[0] < 70 ? 2000 : numbers[0] < 100 ? 1900 : 0)
            }
        }
        guard let year = parts.year, year > 1600, parts.month != nil, parts.day != nil, parts.hour != nil,
            parts.isValidDate(in: calendar)
        else { return nil }
        return calendar.date(from: parts)
    }

    /// The preferred form, such as "Mon, 02 Mar 2020 10:00:00 GMT".
    package static func format(_ date: Date) -> String {
        func part(_ unit: Calendar.Component) -> Int { calendar.component(unit, from: date) }
        let time: String = [.hour, .minute, .second].map { part($0).padded(to: 2) }.joined(separator: ":")
        let day: String = "\(part(.day).padded(to: 2)) \(months[part(.month) - 1]) \(part(.year))"
        return "\(weekdays[part(.weekday) - 1]), \(day) \(time) GMT"
    }
}
