/// Basic credentials from a `.netrc` file, chosen by host for each hop that has no `Authorization`.
///
/// A URL with a user name and no password, such as `https://deploy@example.com`, picks the entry with that login.
public struct Netrc: Middleware {
    private struct Entry {
        /// `nil` for the `default` entry.
        let host: String?
        var login: String?
        var password: String?

        func authorization(password: String?) -> String {
            Headers.basicAuthorization(user: (login ?? "").utf8, password: (password ?? "").utf8)
        }
    }

    /// Each entry names its host.
    public let isOriginAware: Bool = true

    private var entries: [Entry] = []

    /// Reads the file at `path`.
    public init(path: String) throws {
        var words = Self.words(in: try TextFile.lines(of: File(path, .read)))[...]
        while let word = words.popFirst() {
            switch (word.lowercased(), entries.indices.last) {
            case ("machine", _): entries.append(Entry(host: words.popFirst()?.lowercased() ?? ""))
            case ("default", _): entries.append(Entry(host: nil))
            case ("login", let last?): entries[last].login = words.popFirst()
            case ("password", let last?): entries[last].password = words.popFirst()
            case ("account", _): words = words.dropFirst()
            default: continue
            }
        }
    }

    /// Adds the credentials of the request's host.
    public func intercept(_ request: Request, next: Next) async throws -> Response {
        var request = request
        if let entry = entry(for: request), entry.login != nil || entry.password != nil {
            request.headers[.authorization] = entry.authorization(password: entry.password)
        }
        return try await next(request)
    }

    /// Whether it has credentials for any host at all.
    package var hasDefault: Bool { entries.contains { $0.host == nil } }

    package func hasCredentials(for request: Request) -> Bool { entry(for: request) != nil }

    private func entry(for request: Request) -> Entry? {
        let host = request.target.origin?.host
        // The default entry is for hosts that the user named, not for wherever a redirect leads.
        let candidates =
            entries.filter { $0.host == host } + entries.filter { $0.host == nil && request.isAtOriginalOrigin }
        guard let given = request.headers[.authorization] else { return candidates.first }
        // By now a URL's user name has become this header.
        return candidates.first { $0.authorization(password: nil) == given }
    }

    /// The file's words, less comments and macros. A macro runs to the next blank line.
    private static func words(in lines: [String]) -> [String] {
        var words: [String] = []
        var isInMacro = false
        for line in lines {
            var rest = Array(line.utf8).trimmed
            if rest.isEmpty { isInMacro = false }
            while !isInMacro, let first = rest.first {
                let isValue = ["login", "password"].contains(words.last?.lowercased())
                if first == UInt8(ascii: "#"), !isValue { break }
                if first == UInt8(ascii: "\"") {
                    words.append(String(utf8: HeaderParameters.unquote(&rest)))
                } else {
                    words.append(String(utf8: rest.prefix { !$0.isBlank }))
                    rest = rest.drop { !$0.isBlank }
                }
                isInMacro = !isValue && words.last?.lowercased() == "macdef"
                rest = rest.drop(while: \.isBlank)
            }
        }
        return words
    }
}
