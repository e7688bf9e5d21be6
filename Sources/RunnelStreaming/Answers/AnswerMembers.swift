import RunnelQuery

/// The top-level members of a message that matter to an answer, found in one pass.
struct AnswerMembers {
    var error: JSONView = .null
    var type: JSONView = .null
    var object: JSONView = .null
    var choices: JSONView = .null
    var delta: JSONView = .null
    var model: JSONView = .null
    var done: JSONView = .null
    var candidates: JSONView = .null
    var promptFeedback: JSONView = .null
    var jsonrpc: JSONView = .null
    var tokensPredicted: JSONView = .null
    var timings: JSONView = .null
    var usage: JSONView = .null
    var usageMetadata: JSONView = .null

    init(of json: JSONView) {
        for (name, value) in json.members {
            switch name {
            case "choices": choices = value
            case "type": type = value
            case "object": object = value
            case "model": model = value
            case "delta": delta = value
            case "done": done = value
            case "error": error = value
            case "candidates": candidates = value
            case "promptFeedback": promptFeedback = value
            case "jsonrpc": jsonrpc = value
            case "tokens_predicted": tokensPredicted = value
            case "timings": timings = value
            case "usage": usage = value
            case "usageMetadata": usageMetadata = value
            default: break
            }
        }
    }
}

func ~= (text: StaticString, value: JSONView) -> Bool { value.isString(text) }

extension JSONView {
    /// Whether this is a string with something in it.
    var hasText: Bool { kind == .string && text.count > 2 }

    /// Some servers send "" or "null" in the middle of an answer.
    var isFinishReason: Bool { kind != .null && !isString("") && !isString("null") }
}
