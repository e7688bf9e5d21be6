import RunnelCore
import RunnelQuery

/// A condition that the JSON of a report must meet, such as `.latency_ms.p99 < 50`.
///
/// A figure that is null or missing meets none, so a mistyped name cannot pass. A cause of errors that did not occur is 0.
public struct Requirement: Sendable {
    private static let errorKeys: Set<String> = ["errors", "error_rate", "errors_by_cause"]

    private let text: String
    private let condition: JSONCondition

    /// Reads a condition in the subset of jq's language that `runnel bench --require` takes.
    public init(_ text: String) throws(ExpressionError) {
        self.text = text
        condition = try JSONCondition(text)
    }

    /// Whether it says how many failures are acceptable.
    fileprivate var mentionsErrors: Bool { condition.keys.contains(where: Self.errorKeys.contains) }

    fileprivate var mentionsLosses: Bool { condition.keys.contains("lost") }

    /// The condition with the values that were measured; `nil` if `report`, which is JSON, meets it.
    func failure(in report: String) -> String? {
        report.withBytes { bytes in
            let json = JSONView(UnsafeRawBufferPointer(bytes)) ?? .null
            guard !condition.matchesStrictly(json, isZero: Self.isCause) else { return nil }
            let values = condition.operands(in: json, isZero: Self.isCause).map { "\($0) is \($1)" }
            return ControlEscaper.escapeLine("\(text) is false: " + values.joined(separator: ", "))
        }
    }

    private static func isCause(object: String, member: String) -> Bool {
        object == "errors_by_cause" && ErrorCause.isName(member)
    }
}

extension [Requirement] {
    /// Whether failed operations are left to these to judge. Fast failures would pass any check of the latency.
    var excuseErrors: Bool { contains(where: \.mentionsErrors) }

    var excuseLosses: Bool { contains(where: \.mentionsLosses) }

    /// `json` is made only if it is needed.
    func failures(in json: @autoclosure () -> String) -> [String] {
        guard !isEmpty else { return [] }
        let json = json()
        return compactMap { $0.failure(in: json) }
    }
}

extension BenchmarkError {
    /// Throws if there are any `failures`.
    static func requireNone(of failures: [String]) throws {
        guard !failures.isEmpty else { return }
        throw BenchmarkError(.unmetRequirement, "The report does not meet its requirements.", details: failures)
    }

    /// `finding` is a clause.
    static func unexcused(_ finding: String) -> String {
        "\(finding), and no condition mentions errors, error_rate or errors_by_cause"
    }
}
