import RunnelKit
import RunnelQuery

extension Arguments {
    var endMarkers: [EndMarker] {
        let given: [EndMarker] = values(.until).map { .data($0) } + values(.untilEvent).map { .event($0) }
        return has(.select) ? given + [.done] : given
    }

    func expressions<Expression>(_ option: Option, _ parse: (String) throws(ExpressionError) -> Expression)
        throws -> [Expression]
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
                + "Runnel takes only a small part of jq's language; for the rest, pipe its output into jq.",
            detail: "  \(before)\(after)\n  \(String(repeating: " ", count: before.count))^")
    }
}
