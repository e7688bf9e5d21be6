import RunnelKit

extension Command {
    static let upload: Command = Command(
        name: "upload", operands: "URL", summary: "Upload a form or a file, and print the response body",
        examples: [
            "runnel upload https://example.com/photos -F title=Harbour -F photo=@harbour.jpg",
            "runnel upload https://example.com/logs/today -T today.log --gzip",
            "runnel upload https://example.com/files --tus film.mp4",
        ],
        main: [.form, .uploadFile, .gzip, .tus, .chunkSize, .method, .header, .bearer, .retry],
        groups: [
            OptionGroup(
                title: "What to send", options: [.form, .formString, .uploadFile, .gzip, .tus, .chunkSize, .progress])
        ] + OptionGroup.connecting,
        run: { try await UploadCommand(context: $0).run() })
}

private struct UploadCommand {
    let context: Context

    private var arguments: Arguments { context.arguments }

    func run() async throws {
        var request = try await arguments.request(for: arguments.url())
        let fields = try arguments.formFields(.files)
        let ways =
            arguments.values(.uploadFile).count + arguments.values(.tus).count + (fields.isEmpty ? 0 : 1)
            + (request.body == nil ? 0 : 1)
        guard ways == 1 else {
            throw Failure.usage("runnel upload needs exactly one of -F, -T, --tus or -d; see runnel upload --help.")
        }
        if let option = (arguments.has(.tus) ? [Option.gzip, .printCurl] : [.chunkSize]).first(where: arguments.has) {
            throw Failure.usage("\(option.flag) \(arguments.has(.tus) ? "cannot be used with" : "needs") --tus.")
        }
        let display = ProgressDisplay(style: arguments.progressStyle, console: context.console)
        if let path = arguments.text(.tus) { return try await sendResumably(path, to: request, display: display) }
        guard !arguments.has(.printCurl) else { return try await printCurl(request, fields: fields) }
        try await addBody(to: &request, fields: fields)
        let label = request.body?.filePath ?? arguments.text(.uploadFile) ?? "form"
        request.options.retry = arguments.retryPolicy(defaultLimit: 0)
        try await context.connect(for: request, errorBody: ErrorBody(arguments)) { client in
            let response = try await display.show {
                try await client.uploadStreamingReply(request, gzip: arguments.has(.gzip)) { progress in
                    var named = progress
                    named.path = label
                    display.update(named)
                }
            }
            let output = context.standardOutput()
            for try await chunk in response.body { try output.write(chunk) }
        }
    }

    private func sendResumably(_ path: String, to request: Request, display: ProgressDisplay) async throws {
        let environment = ProcessInfo.processInfo.environment
        let home =
            environment["XDG_STATE_HOME"].flatMap { $0.hasPrefix("/") ? $0 : nil }
            ?? environment["HOME"].map { $0 + "/.local/state" }
        var options = TusOptions(
            stateFolder: home.map { $0 + "/runnel" },
            chunkSize: arguments.size(.chunkSize).flatMap { $0 > 0 ? $0 : nil })
        options.retry = arguments.retryPolicy(defaultLimit: 5)
        try await context.connect(for: request, hintsAtRetryAll: false, errorBody: ErrorBody(arguments)) { client in
            let url = try await display.show {
                try await client.uploadResumably(file: path, to: request, options: options) { display.update($0) }
            }
            try Output().write(line: url)
        }
    }

    private func addBody(to request: inout Request, fields: [FormField]) async throws {
        if let path = arguments.text(.uploadFile) {
            request.body = try await .contents(of: path)
            // As with curl, a URL that ends in a slash gets the file's name.
            if path != "-", request.target.path.isEmpty || request.target.path.hasSuffix("/") {
                request.target.path =
                    (request.target.path.isEmpty ? "/" : request.target.path)
                    + "\(component: path.lastComponent)"
            }
        } else if !fields.isEmpty {
            try await request.setForm(fields)
        }
        if !arguments.has(.method) { request.method = arguments.has(.uploadFile) ? .put : .post }
    }

    private func printCurl(_ request: Request, fields: [FormField]) async throws {
        guard !arguments.has(.gzip) else {
            throw Failure.usage(
                "curl has no flag like --gzip; compress the file first, and use -T with -H 'Content-Encoding: gzip'.")
        }
        let file = arguments.text(.uploadFile).map { ["--upload-file", $0] } ?? []
        try await context.printCurl(for: request, bodyFlags: fields.flatMap(\.curlFlags) + file)
    }
}
