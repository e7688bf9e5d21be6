import RunnelBench
import RunnelKit

/// `runnel bench merge` and `runnel bench compare`, which read reports and make no load.
struct StoredReportCommands {
    let context: Context

    private var arguments: Arguments { context.arguments }

    func merge() async throws {
        try allow([.html])
        guard arguments.operands.count > 1 else {
            throw Failure.usage("runnel bench merge needs the files of some reports.")
        }
        var reports: [BenchmarkReport] = []
        for path in arguments.operands.dropFirst() {
            let (data, name) = try await read(path)
            reports.append(try BenchmarkReport(json: data, name: name))
        }
        let merged = try BenchmarkReport(merging: reports)
        let output = try ReportOutput(context: context)
        let title =
            "runnel bench \(merged.kind.name) \(merged.settings.url ?? "of several URLs"), \(reports.count) merged"
        try await output.write(table: merged.description, json: merged.json, html: merged.html(title: title))
        if merged.settings.chat == nil, reports.contains(where: { $0.settings.chat != nil }) {
            context.console.note("The runs differ in their model, prompts, limit or goals.")
        }
        try merged.check(output.requirements)
    }

    func compare() async throws {
        try allow([])
        guard arguments.operands.count == 3 else {
            throw Failure.usage("runnel bench compare needs two files: OLD and NEW.")
        }
        let output = try ReportOutput(context: context)
        let (old, new) = try await (read(arguments.operands[1]), read(arguments.operands[2]))
        let comparison = try ReportComparison(old: old.data, new: new.data, oldName: old.name, newName: new.name)
        try await output.write(table: comparison.description, json: comparison.json, html: "")
        for note in comparison.notes { context.console.note(note) }
        try comparison.check(output.requirements)
    }

    private func allow(_ own: [Option]) throws {
        let allowed = own + [.reportFormat, .require] + OptionGroup.messages.options
        guard let other = arguments.given.first(where: { !allowed.contains($0.option) }) else { return }
        throw Failure.usage("runnel bench \(arguments.operands[0]) does not take \(other.option.flag).")
    }

    private func read(_ path: String) async throws -> (data: Data, name: String) {
        let file = try await Arguments.open("@" + path)
        return (try await file.text(), file.path)
    }
}
