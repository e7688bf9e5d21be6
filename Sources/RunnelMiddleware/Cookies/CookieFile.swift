import RunnelCore

/// A file in the Netscape cookie format, which curl, wget and browsers' exporters write: seven fields to a line.
struct CookieFile {
    private static let versionLine: String = "# Runnel cookie jar, format "
    private static let currentVersion: Int64 = 1
    private static let httpOnlyMark: String = "#HttpOnly_"

    var cookies: [Cookie] = []
    /// The lines that are neither cookies nor comments. They are written back, so that saving loses nothing.
    private(set) var malformedLines: [(number: Int, text: String)] = []

    init(cookies: [Cookie]) { self.cookies = cookies }

    /// A file that is not there is empty. One that is not a cookie file at all throws, so that it is never replaced.
    init(path: String) throws {
        guard FileStatus(path: path) != nil else { return }
        var hasHeader = false
        for (index, line) in try TextFile.lines(of: File(path, .read)).enumerated() {
            let text = String(line.drop(while: \.isWhitespace))
            let isHTTPOnly = text.asciiLowercased.hasPrefix(Self.httpOnlyMark.asciiLowercased)
            if text.isEmpty || (text.hasPrefix("#") && !isHTTPOnly) {
                try Self.checkVersion(in: text, of: path)
                hasHeader = hasHeader || text.asciiLowercased.includes("http cookie file")
            } else if var cookie = Self.parse(isHTTPOnly ? String(text.dropFirst(Self.httpOnlyMark.count)) : text) {
                cookie.isHTTPOnly = isHTTPOnly
                cookies.append(cookie)
            } else {
                malformedLines.append((index + 1, line))
            }
        }
        if cookies.isEmpty, !hasHeader, let first = malformedLines.first {
            throw FileError(.unreadable, path, because: "line \(first.number) is not a cookie in the Netscape format")
        }
    }

    var text: String {
        let header = ["# Netscape HTTP Cookie File", Self.versionLine + String(Self.currentVersion), ""]
        return (header + cookies.map(Self.line) + malformedLines.map(\.text) + [""]).joined(separator: "\n")
    }

    func write(to path: String) throws { try File.replace(path, with: Data(text.utf8), permissions: 0o600) }

    private static func checkVersion(in comment: String, of path: String) throws {
        guard comment.hasPrefix(versionLine) else { return }
        guard String(comment.dropFirst(versionLine.count)).trimmed.decimal ?? 0 <= currentVersion else {
            throw FileError(.unreadable, path, because: "it is from a later release of Runnel")
        }
    }

    private static func line(for cookie: Cookie) -> String {
        let seconds = min(cookie.expiry?.timeIntervalSince1970 ?? 0, 1e15).rounded(.up)
        return [
            (cookie.isHTTPOnly ? httpOnlyMark : "") + (cookie.includesSubdomains ? "." : "") + cookie.domain,
            cookie.includesSubdomains ? "TRUE" : "FALSE", cookie.path, cookie.isSecure ? "TRUE" : "FALSE",
            String(Int64(exactly: seconds) ?? 0), cookie.name, cookie.value,
        ].joined(separator: "\t")
    }

    private static func parse(_ line: String) -> Cookie? {
        // Copying from a terminal turns tabs into spaces, and an editor may trim the tab before an empty value.
        var fields =
            line.includes("\t") ? line.pieces(between: "\t") : line.split(separator: " ", maxSplits: 6).map(String.init)
        fields = fields.map(\.trimmed)
        while fields.count > 7, fields.last == "" { fields.removeLast() }
        if fields.count == 6 { fields.append("") }
        let flags = ["true": true, "false": false]
        guard fields.count == 7, let includesSubdomains = flags[fields[1].lowercased()],
            let isSecure = flags[fields[3].lowercased()],
            let seconds = fields[4].isEmpty ? 0 : Double(fields[4]), seconds.isFinite
        else { return nil }
        var cookie = Cookie(
            name: fields[5], value: fields[6], domain: String(fields[0].drop { $0 == "." }), path: fields[2],
            expiry: seconds > 0 ? Date(timeIntervalSince1970: seconds) : nil)
        cookie.includesSubdomains = includesSubdomains
        cookie.isSecure = isSecure
        return cookie.isWellFormed ? cookie : nil
    }
}
