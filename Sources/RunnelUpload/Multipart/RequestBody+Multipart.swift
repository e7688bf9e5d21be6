import RunnelCore

extension RequestBody {
    /// A form. It has a length if all of its parts do, and can be sent again if they all can.
    public static func multipart(_ form: MultipartForm) throws -> RequestBody {
        let boundary =
            form.boundary ?? "runnel-"
            + (0..<2).map { _ in UInt64.random(in: 0...UInt64.max).padded(to: 16, radix: 16) }.joined()
        guard (1...70).contains(boundary.utf8.count),
            boundary.utf8.allSatisfy({ $0.isLetter || $0.isDigit || $0.isOne(of: "'()+_,-./:=?") })
        else {
            throw HTTPError.invalidRequest("A boundary has 1 to 70 letters, digits or characters of '()+_,-./:=?.")
        }
        let type = MediaType("multipart/form-data; boundary=" + (boundary.isToken ? boundary : "\"\(boundary)\""))
        if form.parts.allSatisfy(\.body.isEncoded) { return try multipart(form, boundary: boundary, type: type) }
        return RequestBody(contentType: type, isReplayable: form.parts.allSatisfy(\.body.isReplayable)) { coding in
            var form = form
            for (index, part) in form.parts.enumerated() { form.parts[index].body = try part.body.encoded(by: coding) }
            return try multipart(form, boundary: boundary, type: type)
        }
    }

    private static func multipart(_ form: MultipartForm, boundary: String, type: MediaType) throws -> RequestBody {
        let sections = try form.parts.enumerated().map { index, part in
            FormSource.Section(
                head: Data(((index == 0 ? "" : "\r\n") + "--\(boundary)\r\n" + (try part.head)).utf8), body: part.body)
        }
        let closing = Data(((sections.isEmpty ? "" : "\r\n") + "--\(boundary)--\r\n").utf8)
        var length: Int64? = Int64(closing.count)
        for section in sections {
            guard let sum = length, let size = section.body.length, size <= .max - sum - Int64(section.head.count)
            else {
                length = nil
                break
            }
            length = sum + Int64(section.head.count) + max(size, 0)
        }
        let forbidden = form.boundary.map { Data("\r\n--\($0)".utf8) }
        let isSpent = Locked(false)
        let oneShot = form.parts.first { !$0.body.isReplayable }?.name
        return RequestBody(length: length, contentType: type, isReplayable: oneShot == nil) {
            if let oneShot, isSpent.replace(with: true) {
                throw HTTPError.invalidRequest(
                    "The form's part \(oneShot.debugDescription) can be read only once, and it is needed again; use `spooled()`."
                )
            }
            return FormSource(sections: sections[...], closing: closing, forbidden: forbidden)
        }
    }
}

extension MultipartForm.Part {
    /// Names go as browsers send them: UTF-8, with only the quote and line breaks escaped.
    fileprivate var head: String {
        get throws {
            func quoted(_ text: String) -> String {
                "\"" + PercentEncoding.encode(text.utf8) { !$0.isOne(of: "\"\r\n") } + "\""
            }
            var headers: Headers = [
                .contentDisposition: "form-data; name=\(quoted(name))"
                    + (fileName.map { "; filename=\(quoted($0))" } ?? "")
            ]
            headers[.contentType] = type?.description
            try headers.validate()
            return String(utf8: headers.wireLines) + "\r\n"
        }
    }
}

/// Each part is opened when its turn comes. A part that fails keeps the closing boundary from being sent.
private struct FormSource: ChunkSource {
    struct Section {
        let head: Data
        let body: RequestBody
    }

    var sections: ArraySlice<Section>
    var closing: Data?
    /// The delimiter, where it is not random and so might be in the contents.
    let forbidden: Data?
    var current: (any ChunkSource)?
    var tail: Data = Data()

    mutating func next() async throws -> Data? {
        if let chunk = try await current?.next() {
            if let forbidden { try check(chunk, for: forbidden) }
            return chunk
        }
        current = nil
        guard let section = sections.popFirst() else { return closing.moveOut() }
        current = try section.body.open()
        tail = Data("\r\n".utf8)
        return section.head
    }

    private mutating func check(_ chunk: Data, for delimiter: Data) throws {
        let bytes = Array(tail + chunk)
        guard !bytes.indices.contains(where: { bytes[$0] == .carriageReturn && bytes[$0...].starts(with: delimiter) })
        else {
            throw HTTPError.invalidRequest("The form's boundary occurs in one of its parts.")
        }
        tail = Data(bytes.suffix(delimiter.count - 1))
    }
}
