import RunnelCore
import RunnelQuery

/// Puts a ``ModelAnswer`` together from its messages. It does no I/O.
struct AnswerAssembler {
    private struct Call {
        var id: String?
        var name: String = ""
        var arguments: [UInt8] = []
        var isServers: Bool = false
    }

    private static let sizeLimit: Int = 64 << 20
    /// What a call takes besides its strings.
    private static let callSize: Int = 128

    private var answer = ModelAnswer()
    private var counts = TokenCounts.unknown
    private var calls: [Call] = []
    /// The places in `calls`, by the keys and by the IDs that the server has given.
    private var placesByKey: [[UInt8]: Int] = [:]
    private var placesByID: [String: Int] = [:]
    private var hasMessage: Bool = false
    private var isKnown: Bool = false
    private var size: Int = 0

    /// Returns the text that `json` adds.
    mutating func read(_ json: JSONView) throws -> String {
        var added = ""
        hasMessage = true
        AnswerReader(json).forEachPiece { piece, isFirstChoice in
            guard isFirstChoice else { return }
            isKnown = true
            switch piece {
            case .api(let model): if model.hasText { answer.model = model.string ?? "" }
            case .text(let text): added += take(text)
            case .reasoning(let text): answer.reasoning += take(text)
            case .call(let call): add(call)
            case .serverCall(let key): begin(Call(isServers: true), under: key)
            case .finish(let reason): answer.finishReason = String(utf8: reason.rawText)
            case .usage(let later): counts.update(from: later)
            }
        }
        answer.text += added
        guard size <= Self.sizeLimit else {
            throw HTTPError.transport(
                TransportFailure(.tooLarge, "The answer is larger than \(Self.sizeLimit.asSize)."))
        }
        return added
    }

    func finish(isComplete: Bool) throws -> ModelAnswer {
        guard hasMessage || !isComplete else {
            throw StreamError(.unfinishedAnswer, "The answer is missing: the stream ended without any message.")
        }
        guard isKnown || !hasMessage else {
            throw StreamError.wrongContent(
                "The stream is no answer of an API that Runnel knows.", type: nil, start: nil)
        }
        var answer = answer
        answer.isComplete = isComplete
        if counts.input != nil || counts.output != nil {
            answer.usage = ModelAnswer.Usage(inputTokens: counts.input, outputTokens: counts.output)
        }
        if isComplete { answer.toolCalls = try calls.filter { !$0.isServers }.map(Self.finish) }
        return answer
    }

    private static func finish(_ call: Call) throws -> ModelAnswer.ToolCall {
        let text = call.arguments.allSatisfy(\.isWhitespace) ? Array("{}".utf8) : call.arguments
        guard let arguments = text.withUnsafeBytes({ JSONView($0).map { JSONNode($0).text } }) else {
            throw StreamError(
                .unfinishedAnswer, "The arguments for the tool \(String(excerptOf: call.name.utf8)) are not JSON.",
                serverMessage: String(excerptOf: text))
        }
        return ModelAnswer.ToolCall(id: call.id, name: call.name, arguments: arguments)
    }

    private mutating func take(_ string: JSONView) -> String {
        size += string.text.count
        return string.string ?? ""
    }

    private mutating func add(_ piece: AnswerPiece.Call) {
        let place = place(of: piece) ?? begin(Call(), under: piece.key)
        if piece.id.hasText, calls[place].id == nil {
            let id = take(piece.id)
            calls[place].id = id
            placesByID[id] = place
        }
        // Some servers repeat it in each piece.
        if piece.name.hasText, calls[place].name.isEmpty { calls[place].name = take(piece.name) }
        guard piece.arguments.kind != .null, !piece.arguments.isString("") else { return }
        if piece.isWhole || piece.arguments.kind != .string { calls[place].arguments = [] }
        size += piece.arguments.text.count
        piece.arguments.appendRawText(to: &calls[place].arguments)
    }

    /// `nil` if the piece begins a call.
    private func place(of piece: AnswerPiece.Call) -> Int? {
        let id = piece.id.hasText ? piece.id.string : nil
        guard piece.key.kind != .null else {
            // Without keys, a call's first piece has its name.
            return id.flatMap { placesByID[$0] } ?? (piece.name.hasText ? nil : calls.indices.last)
        }
        guard let place = placesByKey[Array(piece.key.text)] else { return nil }
        // Some servers give every call the index 0, and others give every piece an ID of its own.
        let isAnother = piece.name.hasText && id != nil && calls[place].id != nil && calls[place].id != id
        return isAnother ? nil : place
    }

    @discardableResult
    private mutating func begin(_ call: Call, under key: JSONView) -> Int {
        if key.kind != .null { placesByKey[Array(key.text)] = calls.count }
        calls.append(call)
        size += Self.callSize + key.text.count
        return calls.count - 1
    }
}
