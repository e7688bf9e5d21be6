import RunnelCore

/// One subcommand: its help, its options and its work.
struct Command: Sendable {
    static let all: [Command] = [
        .sse, .lines, .download, .sync, .upload, .ws, .request, .bench, .serve, .demo, .completions, .manual,
    ]

    let name: String
    let operands: String
    let summary: String
    /// Paragraphs that help shows before the options. The short help has only the first.
    let details: [String]
    let examples: [String]
    /// The options that the short help shows. By default those are the first group.
    let main: [Option]?
    let run: @Sendable (Context) async throws -> Void

    /// Making the options of every command would slow each start.
    private let makeGroups: @Sendable () -> [OptionGroup]

    init(
        name: String, operands: String, summary: String, details: [String] = [], examples: [String],
        main: [Option]? = nil, groups: @autoclosure @escaping @Sendable () -> [OptionGroup],
        run: @escaping @Sendable (Context) async throws -> Void
    ) {
        self.name = name
        self.operands = operands
        self.summary = summary
        self.details = details
        self.examples = examples
        self.main = main
        self.run = run
        makeGroups = groups
    }

    var groups: [OptionGroup] { makeGroups() }
    var options: [Option] { groups.flatMap(\.options) }

    var mainGroups: [OptionGroup] {
        guard let main else { return Array(groups.prefix(1)) }
        // This command's own copy may have given up its letter.
        return [OptionGroup(title: "Main flags", options: main.compactMap { wanted in options.first { $0 == wanted } })]
    }

    /// The words that the first operand is one of, where it is no URL.
    var operandChoices: [String] {
        let words = operands.cut(at: " ").before.pieces(between: "|")
        return words.allSatisfy { !$0.isEmpty && $0 == $0.lowercased() } ? words : []
    }

    static func named(_ name: String) throws -> Command {
        if let command = all.first(where: { $0.name == name }) { return command }
        if name.includes("://") { throw Failure.usage("A command comes before the URL, as in runnel request URL.") }
        if name.hasPrefix("-") { throw Failure.usage("A command comes before its flags; see runnel --help.") }
        let isMethod = ["get", "head", "post", "put", "patch", "delete"].contains(name.lowercased())
        let nearest = isMethod ? request.name : Spelling.nearest(to: name, among: all.map(\.name))
        let hint = nearest.map { "did you mean \($0)?" } ?? "see runnel --help."
        throw Failure.usage("There is no command \"\(name)\"; \(hint)")
    }

    /// The option for `--name` or `-x`.
    func option(for flag: String) throws -> Option {
        func matches(_ option: Option) -> Bool { option.spellings.contains(flag) }
        if let option = options.first(where: matches) { return option }
        if let ours = OtherTools.equivalents[flag], options.contains(ours) {
            throw Failure.usage("There is no flag \(flag); did you mean \(ours.flag)?")
        }
        // curl can turn any flag off with `--no-`, and the nearest spelling would be the opposite.
        let negatesOurs = flag.hasPrefix("--no-") && options.contains { $0.name == flag.dropFirst(5) }
        if negatesOurs || CurlFlags.isUnsupported(flag) {
            throw Failure.usage("curl's \(flag) is not supported; runnel \(name) --help all lists the flags that are.")
        }
        if let owner = ([.request] + Self.all).first(where: { $0.options.contains(where: matches) }) {
            throw Failure.usage("\(flag) is a flag of runnel \(owner.name), not of runnel \(name).")
        }
        guard flag.hasPrefix("--"), let nearest = Spelling.nearest(to: flag, among: options.map(\.flag)),
            !Option.dangerousFlags.contains(nearest)
        else {
            throw Failure.usage("There is no flag \(flag); see runnel \(name) --help all.")
        }
        throw Failure.usage("There is no flag \(flag); did you mean \(nearest)?")
    }
}

/// What a command works with.
struct Context: Sendable {
    let arguments: Arguments
    let console: Console
    let interrupts: Interrupts

    func standardOutput() -> Output { Output(onFirstWrite: interrupts.watchReader) }

    /// Standard output, or the file at `path`. `-` is standard output too.
    func output(path: String?, mode: File.Mode) async throws -> Output {
        guard let path, path != "-" else { return standardOutput() }
        return Output(try await File.opening(path, mode))
    }
}
