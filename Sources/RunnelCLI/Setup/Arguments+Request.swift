import RunnelKit

extension Arguments {
    /// The request that curl would make of the same flags.
    func request(for url: String) async throws -> Request {
        var request = Request(Self.absolute(url))
        try request.target.validate()
        try await addHeaders(of: .header, to: &request)
        try addOtherHeaders(to: &request)
        request.body = try await dataBody()
        if has(.get), !(has(.printCurl) && readsBodyFromFile) { try Self.moveBodyToQuery(of: &request) }
        if has(.head) { request.method = .head } else if request.body != nil { request.method = .post }
        if let name = text(.method) { request.method = HTTPMethod(name) }
        if has(.json) { request.call.accepted = .json }
        request.options.redirects = try redirectPolicy()
        request.options.requiredScheme = try requiredScheme(by: .protocols)
        request.options.trustsAllOrigins = has(.locationTrusted)
        try request.validate()
        return request
    }

    /// As with curl, a URL without a scheme is http.
    static func absolute(_ url: String) -> String {
        Target(url).scheme != nil || url.cut(at: "/").before.hasSuffix(":") ? url : "http://" + url
    }

    /// Refuses to send credentials without TLS unless the user has said `http://`.
    /// `hasOwn` says whether a file has credentials for a URL.
    func requireSchemes(for request: Request, hasOwn: (Target) -> Bool) throws {
        let urls =
            switch command.name {
            case Command.bench.name: operands.dropFirst() + values(.publish)
            case Command.sync.name: operands.prefix(1)
            default: operands[...]
            }
        let typed = urls + values(.base) + values(.mirror)
        for url in typed.filter({ Self.absolute($0) != $0 }).map({ Target(Self.absolute($0)) }) {
            guard let host = url.origin?.host, !has(.unixSocket) else { continue }
            guard host != "localhost", IPAddress(host)?.isLoopback != true else { continue }
            let getsFlags = has(.locationTrusted) || !values(.mirror).map(Self.absolute).contains(url.text)
            guard (getsFlags && hasCredentials(in: request)) || url.userInfo != nil || hasOwn(url) else { continue }
            throw Failure.usage(
                "\(url.peer) has no scheme, so credentials or headers would go to it without TLS. "
                    + "Start the URL with https://, or with http:// if you mean that.")
        }
    }

    /// Whether the flags give anything that is bound to an origin.
    func hasCredentials(in request: Request) -> Bool {
        has(.tokenCommand) || has(.publishHeader) || request.headers.contains(where: \.isBoundToOrigin)
    }

    func addHeaders(of option: Option, to request: inout Request) async throws {
        for text in values(option) {
            guard text.hasPrefix("@") else {
                try Self.addHeader(text, to: &request, place: "A header")
                continue
            }
            let file = try await Self.open(text)
            for line in try TextEntries(await file.text(), name: file.path) {
                // A curl command names the file, so only its place among the other headers is kept.
                let text = has(.printCurl) ? String(line.text.prefix { !":;".contains($0) }) + ":" : line.text
                try Self.addHeader(text, to: &request, place: "Line \(line.number) of \(file.path)")
            }
        }
    }

    private func addOtherHeaders(to request: inout Request) throws {
        for name in values(.secretHeader) {
            // The value is not shown: it may be a whole header, given here by mistake.
            guard name.isToken else {
                throw Failure.usage("--secret-header takes a header's name alone, such as X-Tenant.")
            }
            request.headers.markSecret(HeaderName(name))
        }
        if text(.userAgent) == "" { request.options.omittedHeaders.insert(.userAgent) }
        var implied = try impliedHeaders()
        implied.remove(where: request.options.omittedHeaders.contains)
        request.headers.fill(from: implied)
        if has(.compressed) { request.headers.removeUndecodableCodings() }
    }

    /// The headers that flags other than `-H` stand for.
    private func impliedHeaders() throws -> Headers {
        var headers = Headers()
        if let (user, password) = text(.user)?.cut(at: ":") {
            // Base64 would hide the CR that a Windows file leaves.
            guard password?.utf8.contains(where: \.isControl) != true else {
                throw Failure.usage("The password of --user has a line break or another control character.")
            }
            headers[.authorization] = Headers.basicAuthorization(user: user.utf8, password: (password ?? "").utf8)
        }
        if let token = text(.bearer), !has(.tokenCommand) {
            guard !token.trimmed.isEmpty else { throw Failure.usage("--bearer was given an empty token.") }
            headers[.authorization] = "Bearer \(token)"
        }
        headers[.userAgent] = text(.userAgent)
        headers[.range] = try byteRange()
        if !referer.url.isEmpty { headers["Referer"] = referer.url }
        let cookies = values(.cookie).filter { $0.includes("=") }
        if !cookies.isEmpty { headers[.cookie] = cookies.joined(separator: "; ") }
        return headers
    }

    /// The value of `-e`, which may end in `;auto`.
    var referer: (url: String, followsRedirects: Bool) {
        let value = text(.referer) ?? ""
        return value.hasSuffix(";auto") ? (String(value.dropLast(";auto".count)), true) : (value, false)
    }

    private func byteRange() throws -> String? {
        guard let value = text(.range) else { return nil }
        guard value.utf8.contains(where: \.isDigit), value.utf8.allSatisfy({ $0.isDigit || $0.isOne(of: "-, ") }) else {
            throw Failure.usage("--range takes byte ranges such as 0-499, 500- or -500, not \"\(value)\".")
        }
        // As with curl, a lone number is where the range starts.
        return "bytes=" + (value.includes("-") ? value : value + "-")
    }

    /// `Name: value` adds a header, `Name:` removes a default one, and `Name;` sends one without a value.
    private static func addHeader(_ text: String, to request: inout Request, place: String) throws {
        switch text.cut(at: ":") {
        case (let name, let value?) where value.trimmed.isEmpty && name.isToken:
            request.options.omittedHeaders.insert(HeaderName(name))
        case (let name, let value?):
            request.headers.append(HeaderName(name), value)
        case (let name, nil) where name.hasSuffix(";"):
            request.headers.append(HeaderName(String(name.dropLast())), "")
        default:
            throw Failure.usage("\(place) has no colon; write it as 'Name: value'.")
        }
    }

    /// Opens `@FILE`, or standard input for `@-`.
    static func open(_ reference: String) async throws -> File {
        reference == "@-" ? .standardInput : try await File.opening(String(reference.unicodeScalars.dropFirst()), .read)
    }
}
