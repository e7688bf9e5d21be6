import RunnelCore
import RunnelQuery

/// How model servers and JSON-RPC report a failure inside a 200 response.
enum ErrorForms {
    /// How much of a server's message is kept.
    static let messageLimit: Int = 4096

    /// Whether a top-level `error` member reports one. Servers send null, false, "" or {} to say that all is well.
    static func isError(member: JSONView) -> Bool {
        switch member.kind {
        case .string: !member.isString("")
        case .object: member.members.contains { _ in true }
        default: false
        }
    }

    /// The server's own words in an error, or all of it if there are none in any known place.
    static func message(of error: JSONView) -> String {
        let places = [
            error["error"], error["error"]["message"], error["message"], error["response"]["error"]["message"],
            error["choices"][0]["error"]["message"],
        ]
        let words = places.first { $0.kind == .string && isError(member: $0) } ?? error
        return String(excerptOf: words.rawText, limit: messageLimit)
    }

    /// The same for text that may not be JSON.
    static func message(in text: UnsafeRawBufferPointer) -> String {
        JSONView(text).map(message(of:)) ?? String(excerptOf: text, limit: messageLimit)
    }
}
