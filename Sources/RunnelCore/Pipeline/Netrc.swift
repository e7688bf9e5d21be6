/// Basic credentials from a `.netrc` file, chosen by host for each hop that has no `Authorization`.
public struct Netrc: Middleware {
    private struct Entry {
        /// `nil` for the `default` entry.
        let host: String?
        var login: String?
        var password: String?
    }

    private var entries: [Entry] = []

    /// Reads the file at `path`.
    public init(path: String) throws {
        var words: ArraySlice<String> = Self.words(in: try TextFile.lines(of: File(path, .read)))[...]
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
        var request: Request = request
        let host: String? = request.target.origin?.host
        // The default entry is for hosts that the user named, not for wherever a redirect leads.
        let fallback: Entry? = request.isAtOriginalOrigin ? entries.first { $0.host == nil } : nil
        if !request.headers.contains(.authorization), let entry = entries.first(where: { $0.host == host }) ?? fallback,
            entry.login != nil || entry.password != nil
        {
            request.headers[.authorization] = Headers.basicAuthorization(
                user: (entry.login ?? "").utf8, password: (entry.password ?? "").utf8)
        }
        return try await next(request)
    }

    /// The file's words, less comments and macros. A macro runs to the next blank line.
    private static func words(in lines: [String]) -> [String] {
        var words: [String] = []
        var isInMacro: Bool = false
        for line in lines {
            var rest: ArraySlice<UInt8> = Array(line.utf8).trimmed
            if rest.isEmpty { isInMacro = false }
            while !isInMacro, let first = rest.first {
                let isValue: Bool = ["login", "password"].contains(words.last?.lowercased())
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
