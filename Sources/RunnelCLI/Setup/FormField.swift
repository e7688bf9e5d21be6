import RunnelKit

/// The value of `-F`: `name=text`, or `name=@path` with `;type=` and `;filename=` in either order.
struct FormField: Equatable {
    let name: String
    /// The text, or the path.
    let value: String
    let isFile: Bool
    private(set) var type: String?
    private(set) var fileName: String?

    init(_ text: String, takesFiles: Bool) throws {
        let (name, rest): (String, String?) = text.cut(at: "=")
        guard let rest else {
            throw Failure.usage("A form field is NAME=VALUE or NAME=@PATH, and one has no equals sign.")
        }
        (self.name, isFile) = (name, takesFiles && rest.utf8.first == UInt8(ascii: "@"))
        guard isFile else {
            value = rest
            return
        }
        // A semicolon that starts neither setting belongs to what is before it: a path, or a type's parameter.
        var settings: [(key: String, text: String)] = []
        for piece in String(utf8: rest.utf8.dropFirst()).pieces(between: ";") {
            if settings.isEmpty {
                settings = [("path", piece)]
            } else if case (let key, let text?) = piece.cut(at: "="),
                ["type", "filename"].contains(key.trimmed.lowercased())
            {
                settings.append((key.trimmed.lowercased(), text))
            } else {
                settings[settings.count - 1].text += ";" + piece
            }
        }
        func setting(_ key: String) -> String? {
            guard let text = settings.last(where: { $0.key == key })?.text else { return nil }
            var bytes: ArraySlice<UInt8> = Array(text.utf8)[...]
            return text.count > 1 && text.hasPrefix("\"") && text.hasSuffix("\"")
                ? String(utf8: HeaderParameters.unquote(&bytes)) : text
        }
        value = setting("path") ?? ""
        (type, fileName) = (setting("type"), setting("filename"))
    }

    func part(with body: RequestBody) -> MultipartForm.Part {
        MultipartForm.Part(name, body: body, fileName: fileName ?? value.lastComponent, type: mediaType)
    }

    var curlFlags: [String] {
        func quoted(_ text: String) -> String {
            "\"" + text.map { "\"\\".contains($0) ? "\\\($0)" : "\($0)" }.joined() + "\""
        }
        guard isFile else { return ["--form-string", "\(name)=\(value)"] }
        return [
            "--form",
            "\(name)=@\(quoted(value))" + (fileName.map { ";filename=\(quoted($0))" } ?? "") + ";type=\(mediaType)",
        ]
    }

    private var mediaType: MediaType {
        type.map { MediaType($0) } ?? fileName.flatMap(MediaType.init(fileName:)) ?? MediaType(fileName: value)
            ?? .binary
    }
}
