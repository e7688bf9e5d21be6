/// Any jq program. Runnel runs it itself if it is in the subset that `Subset` reads, and otherwise libjq does.
package enum JQExpression<Subset: SubsetExpression>: Sendable {
    case subset(Subset)
    case program(JQProgram)

    package init(_ text: String) throws(JQProgram.CompileError) {
        if let subset = try? Subset(text) {
            self = .subset(subset)
        } else {
            self = .program(try JQProgram(text))
        }
    }
}

package protocol SubsetExpression: Sendable {
    init(_ text: String) throws(ExpressionError)
}

extension JSONCondition: SubsetExpression {}

extension JSONSelection: SubsetExpression {}

extension JQExpression<JSONCondition> {
    /// Whether any result is neither null nor false.
    package func matches(_ root: JSONView) throws -> Bool {
        switch self {
        case .subset(let condition): condition.matches(root)
        case .program(let program): try program.run(on: root).hasTruth
        }
    }
}

extension JQExpression<JSONSelection> {
    /// As the subset's own. If the program fails, no result is visited.
    package func forEachResult(in root: JSONView, scratch: inout [UInt8], _ visit: (UnsafeRawBufferPointer) -> Void)
        throws
    {
        switch self {
        case .subset(let selection): selection.forEachResult(in: root, scratch: &scratch, visit)
        case .program(let program): try program.run(on: root).forEach(visit)
        }
    }
}
