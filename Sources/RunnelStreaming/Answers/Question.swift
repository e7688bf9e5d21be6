import RunnelCore
import RunnelQuery

/// What a request's JSON asks of its answer.
struct Question: Sendable {
    /// A larger body is not read.
    private static let sizeLimit: Int = 64 << 20

    /// Its limit on the tokens of the answer, so that reaching that is no surprise.
    var limit: Double?
    /// The JSON-RPC calls that need a response.
    var callIDs: Set<CallID> = []

    init() {}

    init(_ json: JSONView) {
        let limits = [
            json["max_tokens"], json["max_completion_tokens"], json["max_output_tokens"], json["n_predict"],
            json["options"]["num_predict"], json["generationConfig"]["maxOutputTokens"],
            json["generation_config"]["max_output_tokens"],
        ]
        limit = limits.compactMap(\.number).filter { $0 > 0 }.min()
        let calls = json.rpcMessages.filter { $0["jsonrpc"].kind == .string && $0["method"].kind == .string }
        callIDs = Set(calls.compactMap { CallID($0["id"]) })
    }

    /// A body that can be read only once asks nothing.
    init(in body: RequestBody?) async throws {
        self.init()
        guard let body, body.isReplayable, let length = body.length, length <= Self.sizeLimit else { return }
        let data = try await body.collect(upTo: Self.sizeLimit)
        self = data.withUnsafeBytes { JSONView($0).map(Question.init) } ?? self
    }
}

/// The `id` of a JSON-RPC call.
enum CallID: Hashable, Sendable {
    case number(Double)
    case text(String)

    init?(_ json: JSONView) {
        guard let id = json.number.map(CallID.number) ?? json.string.map(CallID.text) else { return nil }
        self = id
    }
}

extension JSONView {
    /// This JSON-RPC message, or those of this batch.
    var rpcMessages: [JSONView] { kind == .array ? Array(elements) : [self] }
}
