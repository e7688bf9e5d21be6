// Quantities as messages show them.

extension BinaryInteger {
    /// The number with zeros in front, up to `width` digits.
    package func padded(to width: Int, radix: Int = 10) -> String {
        let digits: String = String(self, radix: radix)
        return String(repeating: "0", count: Swift.max(0, width - digits.count)) + digits
    }

    /// A number of bytes, such as "512 B" or "1.5 MiB".
    package var asSize: String {
        var value: Double = Double(self)
        var units: ArraySlice<String> = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]
        while value >= 1024, units.count > 1 {
            value /= 1024
            units.removeFirst()
        }
        return "\(value.rounded(toTenths: true)) \(units[units.startIndex])"
    }
}

extension Double {
    /// A rate or a count with about three digits that matter, such as "0.25", "12.5" or "1234".
    package var asFigure: String {
        guard self < 10, let hundredths = Int64(exactly: (self * 100).rounded()), hundredths % 10 != 0 else {
            return rounded(toTenths: self < 100)
        }
        return "\(hundredths / 100).\((hundredths % 100).padded(to: 2))"
    }

    fileprivate func rounded(toTenths: Bool) -> String {
        let tenths: Int64 = Int64(exactly: (self * 10).rounded()) ?? 0
        return toTenths && tenths % 10 != 0 ? "\(tenths / 10).\(tenths % 10)" : "\((tenths + 5) / 10)"
    }
}

extension Duration {
    /// A span such as "250 ms", "1.5 s" or "3 min 20 s".
    package var asText: String {
        let time: Double = clamped.inSeconds
        let whole: Int64 = Int64(time.rounded())
        if time > 0, time < 0.001 { return "\((time * 1e6).rounded(toTenths: time < 1e-5)) µs" }
        if time < 1 { return "\((time * 1000).rounded(toTenths: time < 0.01)) ms" }
        if whole < 120 { return "\(time.rounded(toTenths: time < 10)) s" }
        return whole < 3600 ? "\(whole / 60) min \(whole % 60) s" : "\(whole / 3600) h \(whole % 3600 / 60) min"
    }
}

extension String {
    /// The text as one word of a shell line.
    package var quotedForShell: String {
        if !isEmpty, utf8.allSatisfy({ $0.isLetter || $0.isDigit || $0.isOne(of: "-_./:@") }) { return self }
        return "'" + pieces(between: "'").joined(separator: "'\\''") + "'"
    }

    /// The start of a server's text, short enough for a message.
    package init(excerptOf bytes: some Collection<UInt8>, limit: Int = 200) {
        var start: [UInt8] = Array(bytes.prefix(limit))
        guard !start.contains(0) else {
            self = "(bytes that are not text)"
            return
        }
        while start.last?.isWhitespace == true { start.removeLast() }
        self = String(utf8: start) + (bytes.count > limit ? "…" : "")
    }
}
