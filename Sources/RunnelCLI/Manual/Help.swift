/// Help, made from the tables of commands and options.
enum Help {
    static let purpose: String = "follows streams, moves files and talks to WebSockets"
    static let quantities: String = "T is seconds, or has a unit: 500ms, 2m. SIZE is bytes, or has a unit: 64k, 4M."
    private static let column: Int = 30

    static var overview: String {
        """
        runnel \(purpose). Exit 0 means complete.

        Usage: runnel COMMAND [OPTIONS]

        \(Command.all.map { row($0.name, $0.summary, column: 14) }.joined(separator: "\n"))

        runnel COMMAND --help shows its options and examples; runnel --version shows the version.

        """
    }

    static func page(for command: Command) -> String {
        let usage: String = ["Usage: runnel", command.name, "[OPTIONS]", command.operands].filter { !$0.isEmpty }
            .joined(separator: " ")
        let examples: String = "Examples:\n" + command.examples.map { "  " + $0 }.joined(separator: "\n")
        let sections: [String] = [command.summary + ".", usage, examples] + command.groups.map(section)
        let takesQuantities: Bool = command.options.contains { $0.value == .time || $0.value == .size }
        let footer: [String] = takesQuantities ? [quantities] : []
        return (sections + footer).joined(separator: "\n\n") + "\n"
    }

    private static func section(_ group: OptionGroup) -> String {
        guard group.options.contains(where: { !$0.help.isEmpty }) else {
            let flags: [String] = group.options.map { $0.spellings[0] }
            return "\(group.title):\n  " + flags.joined(separator: ", ")
        }
        let rows: [String] = group.options.map { option in
            let names: String = (option.letter.map { "-\($0), " } ?? "    ") + option.flag
            return row(names + (option.placeholder.map { " " + $0 } ?? ""), option.help, column: column)
        }
        return "\(group.title):\n" + rows.joined(separator: "\n")
    }

    static func row(_ name: String, _ text: String, column: Int) -> String {
        let room: Int = column - 2 - name.count
        return "  " + name + (room >= 2 ? "" : "\n") + String(repeating: " ", count: room >= 2 ? room : column) + text
    }
}
