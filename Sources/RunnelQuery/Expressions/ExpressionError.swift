/// Text that is not an expression, or not one of the kind that was wanted.
public struct ExpressionError: Error, Equatable, CustomStringConvertible {
    /// The character at which the text stops making sense, counted from 1.
    public let position: Int
    /// What is wrong there, as a clause such as "a path is expected".
    public let problem: String

    /// A sentence with the position and the problem.
    public var description: String { "At character \(position) of the expression, \(problem)." }
}
