import RunnelBench
import RunnelKit

/// What `--format`, `--html` and `--require` say about a report.
struct ReportOutput {
    let requirements: [Requirement]

    private let context: Context
    private let openPage: (@Sendable () async throws -> Output)?

    /// Make it before the run, so that a long one is not lost to a bad path or condition.
    init(context: Context) throws {
        self.context = context
        requirements = try context.arguments.expressions(.require, Requirement.init)
        openPage = try context.arguments.text(.html).map(Output.prepare)
    }

    /// The report is printed first, so that it is not lost to a page that cannot be written.
    func write(table: @autoclosure () -> String, json: @autoclosure () -> String, html: @autoclosure () -> String)
        async throws
    {
        context.console.show(bars: [])
        do {
            try Output().write(line: context.arguments.text(.reportFormat) == "json" ? json() : table())
        } catch let failure as Failure where failure.exitCode == .success {
            // A reader that has gone must not hide the verdict.
        }
        guard let openPage else { return }
        // A run that Ctrl-C has stopped still has a whole page.
        try await Task { [html = html()] in
            let page = try await openPage()
            try page.write(Data(html.utf8))
            try page.commit()
        }.value
    }
}
