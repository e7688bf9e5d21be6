import RunnelKit
import RunnelQuery

extension Arguments {
    var endMarkers: [EndMarker] {
        let given: [EndMarker] = values(.until).map { .data($0) } + values(.untilEvent).map { .event($0) }
        return has(.select) ? given + [.done] : given
    }

    /// The values of an option that takes all of jq's language.
    func programs<Compiled>(_ option: Option, _ compile: (String) throws(JQProgram.CompileError) -> Compiled) throws
        -> [Compiled]
    {
        try values(option).map { text in
            do throws(JQProgram.CompileError) {
                return try compile(text)
            } catch {
                guard case .refused(let problem) = error else {
                    throw Failure.usage(
                        "This program of \(option.flag) needs libjq, which is in the package libjq1 on Debian and Ubuntu."
                    )
                }
                throw Failure(
                    exitCode: .usage,
                    sentence: "The program of \(option.flag) is not valid: \(ControlEscaper.escapeLine(problem)).",
                    detail: "  " + String(excerptOf: text.utf8))
            }
        }
    }

    /// The values of an option that takes only the subset.
    func expressions<Parsed>(_ option: Option, _ parse: (String) throws(ExpressionError) -> Parsed)
        throws -> [Parsed]
    {
        try values(option).map { text in
            do throws(ExpressionError) {
                return try parse(text)
            } catch {
                throw Failure(error, in: text, of: option)
            }
        }
    }
}

extension Failure {
    fileprivate init(_ error: ExpressionError, in text: String, of option: Option) {
        let before = ControlEscaper.escapeLine(String(text.prefix(error.position - 1).suffix(50)))
        let after = ControlEscaper.escapeLine(String(text.dropFirst(error.position - 1).prefix(25)))
        self.init(
            exitCode: .usage,
            sentence: "In \(option.flag), at character \(error.position), \(error.problem). "
                + "That flag takes only a small part of jq's language.",
            detail: "  \(before)\(after)\n  \(String(repeating: " ", count: before.count))^")
    }
}
