import RunnelCore

/// What a command line asks for.
enum Invocation {
    case show(String)
    case run(Arguments)

    init(_ words: [String]) throws {
        switch words.first {
        case nil:
            throw Failure(exitCode: .usage, sentence: "A command is needed.", detail: Help.overview)
        case "--version", "-V":
            self = .show("runnel \(runnelVersion)\n")
        case "--help", "-h", "help":
            guard let name = words.dropFirst().first else {
                self = .show(Help.overview)
                return
            }
            guard name != "all" else {
                self = .show(Command.all.map(Help.fullPage).joined(separator: "\n"))
                return
            }
            self = Self.help(for: try Command.named(name), topic: words.dropFirst(2).first)
        case let name?:
            let arguments = try Arguments(words.dropFirst(), for: Command.named(name))
            let topic = arguments.operands.last
            self = arguments.has(.help) ? Self.help(for: arguments.command, topic: topic) : .run(arguments)
        }
    }

    private static func help(for command: Command, topic: String?) -> Invocation {
        .show(topic == "all" ? Help.fullPage(for: command) : Help.page(for: command))
    }
}
