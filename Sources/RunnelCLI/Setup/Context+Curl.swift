import RunnelKit

// `--print-curl`. The line shows no secret that the command line did not: curl reads each file and runs each command.
extension Context {
    /// `bodyFlags` are curl's own flags for a body that `request` does not have, and they imply the method too.
    func printCurl(for request: Request, bodyFlags: [String] = [], adding flags: [String] = []) async throws {
        try arguments.requireSchemes(for: request) { _ in
            !credentialFlags.isEmpty || arguments.values(.header).contains { $0.hasPrefix("@") }
        }
        var request = request
        var additions = CurlAdditions()
        let bodyFlags = bodyFlags + dataFlags
        if !bodyFlags.isEmpty {
            request.method = .get
            request.body = nil
            additions.flags = arguments.text(.method).map { ["-X", $0] } ?? []
        }
        additions.flags += bodyFlags + credentialFlags + flags
        additions.headerFiles = arguments.values(.header).filter { $0.hasPrefix("@") }
        additions.tokenCommand =
            request.options.omittedHeaders.contains(.authorization) ? nil : arguments.text(.tokenCommand)
        var client = Client(
            options: arguments.clientOptions, transport: CurlTransport(try arguments.engineConfiguration()))
        client.options.totalTimeout = arguments.limit(.maxTime)
        try Output().write(line: await client.curlCommand(for: request, adding: additions, revealsSecrets: true))
    }

    private var dataFlags: [String] {
        guard arguments.readsBodyFromFile else { return [] }
        let pieces = arguments.given.filter { Option.bodyPieces.contains($0.option) }.flatMap {
            [$0.option.flag, $0.value]
        }
        return pieces + [Option.get, .head].filter(arguments.has).map(\.flag)
    }

    private var credentialFlags: [String] {
        let jar = arguments.text(.cookieJar)
        // Unlike curl, Runnel reads its jar too.
        let files = arguments.cookieFiles + [jar].compactMap { $0 == "-" ? nil : $0 }
        return files.flatMap { ["--cookie", $0] } + (jar.map { ["--cookie-jar", $0] } ?? [])
            + (arguments.has(.netrc) ? arguments.netrcFlags : [])
    }
}

extension Arguments {
    /// curl does not know `$NETRC`.
    fileprivate var netrcFlags: [String] {
        ProcessInfo.processInfo.environment["NETRC"].map { ["--netrc-file", $0] } ?? ["--netrc"]
    }
}
