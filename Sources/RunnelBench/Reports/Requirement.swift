import RunnelCore
import RunnelQuery

/// A condition that a report must meet. A figure that is missing meets none, so a mistyped name cannot pass.
package struct Requirement: Sendable {
    private let text: String
    private let condition: JSONCondition

    package init(_ text: String) throws(ExpressionError) {
        self.text = text
        condition = try JSONCondition(text)
    }

    /// The condition with the values that were measured; `nil` if `report`, which is JSON, meets it.
    package func failure(in report: String) -> String? {
        report.withBytes { bytes in
            let json = JSONView(UnsafeRawBufferPointer(bytes)) ?? .null
            guard !condition.matchesStrictly(json) else { return nil }
            return "\(text) is false: " + condition.operands(in: json).map { "\($0) is \($1)" }.joined(separator: ", ")
        }
    }
}
