import RunnelCore
import RunnelQuery
import Testing

// Each result is found twice, with and without a reader's notes of where values end.

extension JSONSelection {
    /// Returns `nil` if `json` is not JSON.
    func results(in json: Data) -> [String]? {
        evaluate(json) { root in
            var results: [String] = []
            var scratch: [UInt8] = []
            forEachResult(in: root, scratch: &scratch) { results.append(String(utf8: $0)) }
            return results
        }
    }
}

extension JSONCondition {
    func matches(_ json: Data) -> Bool { evaluate(json, by: matches) ?? false }
}

private func evaluate<Result: Equatable>(_ json: Data, by read: (JSONView) -> Result) -> Result? {
    json.withUnsafeBytes { bytes in
        let reader = JSONReader()
        let plain = JSONView(bytes).map(read)
        let agrees = withExtendedLifetime(reader) { reader.value(of: bytes).map(read) == plain }
        #expect(agrees, "\(String(excerptOf: bytes))")
        return plain
    }
}
