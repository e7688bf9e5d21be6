import RunnelKit

// Request bodies, from `-d` and its relatives or from `-F`.
extension Arguments {
    var readsBodyFromFile: Bool {
        given.contains { option, value in
            guard option != .dataURLEncode else { return Self.namesFile(value) }
            return Option.bodyPieces.contains(option) && option != .dataRaw && value.hasPrefix("@")
        }
    }

    /// Joins the pieces as curl does. All but a lone file are spooled, so that a redirect can send them again.
    func dataBody() async throws -> RequestBody? {
        let pieces = given.filter { Option.bodyPieces.contains($0.option) }
        guard !pieces.isEmpty else { return nil }
        let type: MediaType = has(.json) ? .json : .form
        var spool = Spool()
        for (index, (option, value)) in pieces.enumerated() {
            if index > 0, option != .json { try spool.append(Data("&".utf8)) }
            if option == .dataURLEncode {
                try await Self.appendEncoded(value, to: &spool)
            } else if option == .dataRaw || !value.hasPrefix("@") {
                try spool.append(Data(value.utf8))
            } else {
                let file = try await Self.open(value)
                let isAlone = pieces.count == 1 && value != "@-" && !has(.get)
                if isAlone, try Self.canBeSentInPlace(file, by: option) { return try .file(file.path, type: type) }
                try await Self.append(file, by: option, to: &spool)
            }
        }
        return spool.body(type: type)
    }

    /// A small file may be one under /sys, which is shorter than it says.
    private static func canBeSentInPlace(_ file: File, by option: Option) throws -> Bool {
        let status = try file.status()
        guard option != .data, status.isRegular, status.size > 4096 else { return false }
        guard option == .json else { return true }
        var decoder = TextDecoder(name: file.path)
        _ = try file.scan(0..<status.size) { _ = try decoder.decode(Data($0)) }
        _ = try decoder.finish()
        return !decoder.hasMark
    }

    private static func append(_ file: File, by option: Option, to spool: inout Spool) async throws {
        var decoder = TextDecoder(name: file.path)
        for try await chunk in FileChunks(file) {
            switch option {
            case .json: try spool.append(decoder.decode(chunk))
            case .data: try spool.append(chunk.filter { $0 != .lineFeed && $0 != .carriageReturn })
            default: try spool.append(chunk)
            }
        }
        try spool.append(decoder.finish())
    }

    /// What `-G` does.
    static func moveBodyToQuery(of request: inout Request) throws {
        guard let body = request.body.moveOut() else { return }
        guard let data = body.data else {
            throw Failure.usage("The data is too long for a URL; without --get it is sent as the body.")
        }
        request.target = request.target.adding(rawQuery: data)
    }

    /// The fields of `-F` and `--form-string`, in order.
    func formFields(_ syntax: FormField.Syntax) throws -> [FormField] {
        try given.filter { [.form, .formString].contains($0.option) }.map {
            try FormField($0.value, syntax: $0.option == .form ? syntax : .literal)
        }
    }

    private static func namesFile(_ encodedPiece: String) -> Bool {
        !encodedPiece.includes("=") && encodedPiece.includes("@")
    }

    /// The value is `TEXT`, `=TEXT`, `NAME=TEXT`, `@FILE` or `NAME@FILE`. The name is sent as it is.
    private static func appendEncoded(_ value: String, to spool: inout Spool) async throws {
        let namesFile = namesFile(value)
        let (name, content) = value.cut(at: namesFile ? "@" : "=")
        var prefix = Data(content == nil || name.isEmpty ? "".utf8 : "\(name)=".utf8)
        guard namesFile else {
            return try spool.append(prefix + PercentEncoding.encodeFormValue((content ?? name).utf8))
        }
        // As with curl, an empty file sends nothing, not even its name.
        for try await chunk in FileChunks(try await open("@" + (content ?? ""))) {
            try spool.append(prefix + PercentEncoding.encodeFormValue(chunk))
            prefix = Data()
        }
    }
}

extension Request {
    /// Makes a multipart form of `fields` the body.
    mutating func setForm(_ fields: [FormField]) async throws {
        guard fields.count(where: \.readsStandardInput) <= 1 else {
            throw Failure.usage("Standard input can be only one part of a form.")
        }
        var form: MultipartForm = []
        for field in fields { form.parts.append(try await field.part()) }
        body = try .multipart(form)
        // A pasted `Content-Type: multipart/form-data` lacks the boundary.
        if let own = headers.contentType, let boundary = body?.contentType?[parameter: "boundary"] {
            headers[.contentType] = "\(own.essence); boundary=\(boundary)"
        }
    }
}

extension RequestBody {
    /// A regular file is read as it is sent. Standard input and pipes are spooled, for their length and for a redirect.
    static func contents(of path: String) async throws -> RequestBody {
        if path != "-", FileStatus(path: path)?.isPipeOrSocket != true { return try .file(path, type: nil) }
        var spool = Spool()
        for try await chunk in FileChunks(try await Arguments.open("@" + path)) { try spool.append(chunk) }
        return spool.body(type: nil)
    }
}
