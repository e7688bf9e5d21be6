import RunnelCore
import RunnelQuery

/// Gathers a JSON object that a server has written between events, on one line or several, as Gemini does for an error.
struct BareObject: Sendable {
    enum Progress { case open, ended }

    private let limit: Int
    private var text: [UInt8] = []
    private var depth: Int = 0

    init(limit: Int) { self.limit = limit }

    /// An object that is larger than an event may be ends there, and is not JSON.
    mutating func append(_ line: UnsafeRawBufferPointer) -> Progress {
        guard line.count <= limit - text.count else { return .ended }
        text += line
        countBraces(in: line)
        return depth > 0 ? .open : .ended
    }

    /// The server's message, if the object is JSON and has an error.
    var errorMessage: String? {
        text.withUnsafeBytes { bytes in
            guard let object = JSONView(bytes), ErrorForms.isError(member: object["error"]) else { return nil }
            return ErrorForms.message(of: object)
        }
    }

    /// What has come of an object that was never closed, if it starts as an error does.
    var cutErrorMessage: String? {
        let start = text.lazy.filter { !$0.isWhitespace }
        return start.starts(with: #"{"error":{""#.utf8) ? text.withUnsafeBytes(ErrorForms.message(in:)) : nil
    }

    /// A JSON string cannot span lines, so each line starts outside of one.
    private mutating func countBraces(in line: UnsafeRawBufferPointer) {
        var isInString = false
        var isEscaped = false
        for byte in line {
            switch Unicode.Scalar(byte) {
            case _ where isEscaped: isEscaped = false
            case "\\": isEscaped = true
            case "\"": isInString.toggle()
            case "{" where !isInString: depth += 1
            case "}" where !isInString: depth -= 1
            default: break
            }
        }
    }
}
