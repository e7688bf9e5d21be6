import RunnelCore

/// What a curl command has besides what its request says.
package struct CurlAdditions {
    package var flags: [String] = []
    /// Files of headers, which curl reads itself so that the line does not show them.
    package var headerFiles: [String] = []
    /// A shell line that prints a bearer token, and that runs only when the curl command does.
    package var tokenCommand: String?

    package init() {}
}

/// A request as a line for `sh`.
struct CurlCommand {
    /// Linux refuses one argument of more than 128 KiB.
    private static let argumentLimit: Int = 64 << 10

    let request: Request
    let additions: CurlAdditions
    let revealsSecrets: Bool

    var text: String {
        let (source, body): (String, [String]) = body
        let url = revealsSecrets ? request.target.text : request.target.description
        let head = ["curl"] + settings + additions.flags + method + headers
        return source
            + (head.map(\.quotedForShell) + token + (body + [url]).map(\.quotedForShell)).joined(separator: " ")
    }

    /// Quoted already.
    private var token: [String] {
        guard let line = additions.tokenCommand, !request.headers.contains(.authorization) else { return [] }
        // These could end the substitution early, or hide its end.
        let isPlain = !line.utf8.contains { $0.isControl || $0.isOne(of: "()#\\!") }
        return ["-H", "\"Authorization: Bearer $(\(isPlain ? line : "sh -c " + line.quotedForShell))\""]
    }

    private var redirects: [String] {
        let policy = request.options.redirects ?? .follow
        let isTrusting = request.options.trustsAllOrigins == true
        // curl keeps only these three from other origins.
        let wouldLeak = request.headers.contains {
            $0.isBoundToOrigin && ![.authorization, .cookie, .host].contains($0.name)
        }
        guard policy.limit > 0, isTrusting || (!wouldLeak && additions.headerFiles.isEmpty) else { return [] }
        var words = [isTrusting ? "--location-trusted" : "--location", "--max-redirs", String(policy.limit)]
        words += [301, 302].filter(policy.resendingStatuses.contains).map { "--post\($0.code)" }
        let staysSecure = request.target.scheme == "https" && !policy.allowsDowngrade
        if let scheme = policy.requiredScheme ?? (staysSecure ? "https" : nil) {
            words += ["--proto-redir", "=" + scheme]
        }
        return words
    }

    private var settings: [String] {
        let options = request.options
        var words = ["--globoff", "--path-as-is", "--fail-with-body"] + redirects
        if let scheme = options.requiredScheme { words += ["--proto", "=" + scheme] }
        if options.decompresses != false { words.append("--compressed") }
        for (flag, limit) in [("--connect-timeout", options.connectTimeout), ("--max-time", options.totalTimeout)] {
            if let limit, limit < .never { words += [flag, String(limit.inSeconds)] }
        }
        if let limit = options.rateLimit { words += ["--limit-rate", String(limit.bytesPerSecond)] }
        return words
    }

    /// `-X` would make curl keep the method after a 303, so it is given only where curl would not pick it anyway.
    private var method: [String] {
        if request.method == .head { return ["--head"] }
        return request.method == (hasBody ? .post : .get) ? [] : ["-X", request.method.name]
    }

    private var hasBody: Bool { request.body != nil || [.post, .put, .patch].contains(request.method) }

    private var headers: [String] {
        let own = request.headers.map { field in
            // This is how curl spells a header with an empty value.
            guard !field.value.isEmpty else { return "\(field.name);" }
            return revealsSecrets ? "\(field.name): \(field.value)" : field.description
        }
        let implicit: [HeaderName] = [.userAgent, .accept, .acceptEncoding] + (hasBody ? [.contentType] : [])
        let removals = implicit.filter { !request.headers.contains($0) }.map { "\($0):" }
        return (own + additions.headerFiles + removals).flatMap { ["-H", $0] }
    }

    /// What feeds curl's standard input, and the flags. A body from a producer must be piped in by the user.
    private var body: (source: String, words: [String]) {
        guard hasBody else { return ("", []) }
        if let path = request.body?.filePath { return ("", ["--data-binary", "@" + (path == "-" ? "./-" : path)]) }
        guard let data = request.body == nil ? Data() : request.body?.data else {
            return ("", ["--data-binary", "@-"])
        }
        let text = String(utf8: data)
        if data.count <= Self.argumentLimit, ControlEscaper.escape(text).utf8.elementsEqual(data) {
            return ("", ["--data-raw", text])
        }
        let format = data.map { byte in
            byte.isControl || byte >= 0x80 || byte.isOne(of: "\\%'-")
                ? "\\" + byte.padded(to: 3, radix: 8) : String(Unicode.Scalar(byte))
        }.joined()
        return ("printf '\(format)' | ", ["--data-binary", "@-"])
    }
}
