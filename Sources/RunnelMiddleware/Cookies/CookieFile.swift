import RunnelCore
import RunnelFiles

/// The Netscape cookie format, which curl, wget and browsers' exporters write: seven fields to a line.
enum CookieFile {
    private static let versionLine: String = "# Runnel cookie jar, format "
    private static let currentVersion: Int64 = 1
    private static let httpOnlyMark: String = "#HttpOnly_"

    /// A file that is not there is an empty jar. A line that makes no sense throws, or saving would lose it.
    static func read(_ path: String) throws -> [Cookie] {
        guard FileStatus(path: path) != nil else { return [] }
        return try TextFile.lines(of: File(path, .read)).enumerated().compactMap { index, line in
            if line.hasPrefix(versionLine),
                String(line.dropFirst(versionLine.count)).trimmed.decimal ?? 0 > currentVersion
            {
                throw FileError(.unreadable, path, because: "it is from a later release of Runnel")
            }
            let text: String = String(line.drop(while: \.isWhitespace))
            let isHTTPOnly: Bool = text.lowercased().hasPrefix(httpOnlyMark.lowercased())
            guard !text.isEmpty, isHTTPOnly || !text.hasPrefix("#") else { return nil }
            guard var cookie = parse(isHTTPOnly ? String(text.dropFirst(httpOnlyMark.count)) : text) else {
                throw FileError(.unreadable, path, because: "line \(index + 1) is not a cookie in the Netscape format")
            }
            cookie.isHTTPOnly = isHTTPOnly
            return cookie
        }
    }

    static func write(_ cookies: [Cookie], to path: String) throws {
        let lines: [String] = cookies.map { cookie in
            let seconds: Double = min(cookie.expiry?.timeIntervalSince1970 ?? 0, 1e15).rounded(.up)
            return [
                (cookie.isHTTPOnly ? httpOnlyMark : "") + (cookie.includesSubdomains ? "." : "") + cookie.domain,
                cookie.includesSubdomains ? "TRUE" : "FALSE", cookie.path, cookie.isSecure ? "TRUE" : "FALSE",
                String(Int64(exactly: seconds) ?? 0), cookie.name, cookie.value,
            ].joined(separator: "\t")
        }
        let text: String = (["# Netscape HTTP Cookie File", versionLine + String(currentVersion), ""] + lines + [""])
            .joined(separator: "\n")
        try File.replace(path, with: Data(text.utf8), permissions: 0o600)
    }

    private static func parse(_ line: String) -> Cookie? {
        // Copying from a terminal turns tabs into spaces, and an editor may trim the tab before an empty value.
        var fields: [String] =
            line.includes("\t") ? line.pieces(between: "\t") : line.split(separator: " ", maxSplits: 6).map(String.init)
        fields = fields.map(\.trimmed)
        while fields.count > 7, fields.last == "" { fields.removeLast() }
        if fields.count == 6 { fields.append("") }
        let flags: [String: Bool] = ["true": true, "false": false]
        guard fields.count == 7, let includesSubdomains = flags[fields[1].lowercased()],
            let isSecure = flags[fields[3].lowercased()],
            let seconds = fields[4].isEmpty ? 0 : Double(fields[4]), seconds.isFinite
        else { return nil }
        var cookie: Cookie = Cookie(
            name: fields[5], value: fields[6], domain: String(fields[0].drop { $0 == "." }), path: fields[2],
            expiry: seconds > 0 ? Date(timeIntervalSince1970: seconds) : nil)
        (cookie.includesSubdomains, cookie.isSecure) = (includesSubdomains, isSecure)
        return cookie.isWellFormed ? cookie : nil
    }
}
