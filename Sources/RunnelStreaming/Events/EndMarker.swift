/// The event or line by which a server says that a stream is complete.
public struct EndMarker: Sendable {
    private enum Match {
        case data(String)
        case type(String)
    }

    let isRequired: Bool
    private let match: Match

    /// An event with exactly this data, or exactly this line. A stream that ends without a required marker fails.
    public static func data(_ text: String, isRequired: Bool = true) -> EndMarker {
        EndMarker(isRequired: isRequired, match: .data(text))
    }

    /// An event of this type. A stream that ends without a required marker fails.
    public static func event(_ type: String, isRequired: Bool = true) -> EndMarker {
        EndMarker(isRequired: isRequired, match: .type(type))
    }

    /// How OpenAI's chat API and its imitators end an answer. It is not JSON, so whoever reads JSON must stop there.
    public static let done: EndMarker = .data("[DONE]", isRequired: false)

    /// Whether it is known by its data, and not by its type.
    var isData: Bool { dataSize != nil }

    /// The size of the data that it matches; `nil` if it is known by its type.
    var dataSize: Int? { if case .data(let text) = match { text.utf8.count } else { nil } }

    func matches(type: String, data: UnsafeRawBufferPointer) -> Bool {
        switch match {
        case .data(let text): data.equals(text)
        case .type(let name): !type.isEmpty && type == name
        }
    }

    var name: String {
        switch match {
        case .data(let text): text
        case .type(let name): "event \"\(name)\""
        }
    }
}
