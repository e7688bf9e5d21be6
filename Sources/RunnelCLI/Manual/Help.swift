/// Help, made from the tables of commands and options.
enum Help {
    static let purpose: String = "follows streams, moves files and talks to WebSockets"
    static let quantities: String =
        "T is a time in seconds, or with a unit: 500ms, 2m. SIZE is in bytes, or with a unit: 64k, 4M."
    private static let column: Int = 30
    private static let width: Int = 100

    static var overview: String {
        """
        runnel \(purpose). Exit 0 means the job is complete.

        Usage: runnel COMMAND [OPTIONS]

        \(Command.all.map { row($0.name, $0.summary, column: 15) }.joined(separator: "\n"))

        runnel COMMAND --help shows examples and the main flags; runnel --version shows the version.
        man runnel lists the exit codes.

        """
    }

    /// One screen: examples, and the flags that the job needs most.
    static func page(for command: Command) -> String {
        var sections = opening(of: command) + [examples(of: command)]
        sections += command.mainGroups.map(section)
        let count = command.options.count
        if count > command.mainGroups.flatMap(\.options).count {
            sections.append("runnel \(command.name) --help all lists all \(count) flags.")
        }
        return sections.joined(separator: "\n\n") + "\n"
    }

    /// Every flag. The examples come last, where they stay on the screen.
    static func fullPage(for command: Command) -> String {
        var sections = opening(of: command) + command.details.dropFirst().map(paragraph) + command.groups.map(section)
        if command.options.contains(where: { $0.value == .time || $0.value == .size }) { sections.append(quantities) }
        return (sections + [examples(of: command)]).joined(separator: "\n\n") + "\n"
    }

    private static func opening(of command: Command) -> [String] {
        let usage = ["Usage: runnel", command.name, "[OPTIONS]", command.operands].filter { !$0.isEmpty }
        return [command.summary + ".\n" + usage.joined(separator: " ")] + command.details.prefix(1).map(paragraph)
    }

    private static func paragraph(_ text: String) -> String { wrapped(text, to: width).joined(separator: "\n") }

    private static func examples(of command: Command) -> String {
        "Examples:\n" + command.examples.map { "  " + $0 }.joined(separator: "\n")
    }

    private static func section(_ group: OptionGroup) -> String {
        guard group.options.contains(where: { !$0.help.isEmpty }) else {
            let flags = group.options.map { $0.spellings[0] }.joined(separator: ", ")
            return "\(group.title):\n  " + wrapped(flags, to: width - 2).joined(separator: "\n  ")
        }
        let rows = group.options.map { option in
            let names = (option.letter.map { "-\($0), " } ?? "    ") + option.flag
            return row(names + (option.placeholder.map { " " + $0 } ?? ""), option.help, column: column)
        }
        return "\(group.title):\n" + rows.joined(separator: "\n")
    }

    /// `text` starts at `column`, on the next line if `name` leaves no room.
    static func row(_ name: String, _ text: String, column: Int) -> String {
        let lineBreak = "\n" + String(repeating: " ", count: column)
        let room = column - 2 - name.count
        let gap = room >= 2 ? String(repeating: " ", count: room) : lineBreak
        return "  " + name + gap + wrapped(text, to: width - column).joined(separator: lineBreak)
    }

    private static func wrapped(_ text: String, to width: Int) -> [String] {
        text.split(separator: " ").reduce(into: []) { lines, word in
            if let last = lines.last, last.count + 1 + word.count <= width {
                lines[lines.count - 1] += " " + word
            } else {
                lines.append(String(word))
            }
        }
    }
}
