import RunnelCore

/// One row of the option table, from which parsing and help both come.
struct Option: Hashable, Sendable {
    /// What an option takes. Values are checked as the line is parsed.
    enum Value: Hashable {
        case none
        case text(String)
        /// Text that is not empty.
        case name
        case path(String)
        case time
        case size
        case number(atLeast: Int)
        /// Whole numbers from 1 up, with commas between them.
        case numbers
        case choice([String])
    }

    let name: String
    var letter: Character?
    let value: Value
    let help: String

    init(_ name: String, _ letter: Character? = nil, takes value: Value = .none, help: String) {
        self.name = name
        self.letter = letter
        self.value = value
        self.help = help
    }

    /// An option is the same one in a command that has given its letter to another.
    static func == (left: Option, right: Option) -> Bool { left.name == right.name && left.help == right.help }

    func hash(into hasher: inout Hasher) { hasher.combine(name) }

    var flag: String { "--" + name }
    var spellings: [String] { (letter.map { ["-\($0)"] } ?? []) + [flag] }

    var placeholder: String? {
        switch value {
        case .none: nil
        case .text(let name), .path(let name): name
        case .name: "NAME"
        case .time: "T"
        case .size: "SIZE"
        case .number, .numbers: "N"
        case .choice(let choices): choices.joined(separator: "|")
        }
    }

    func check(_ text: String) throws {
        let expected: String? =
            switch value {
            case .none, .text: nil
            case .name: text.isEmpty ? "a name" : nil
            case .path: text.isEmpty ? "a path" : nil
            case .time: Quantity.time(text) == nil ? "a time such as 0.5, 500ms or 2m" : nil
            case .size: Quantity.size(text) == nil ? "a size such as 4096, 64k or 1GiB" : nil
            case .number(let least): text.decimal ?? -1 < least ? "a whole number from \(least) up" : nil
            case .numbers:
                text.pieces(between: ",").contains { $0.trimmed.decimal ?? 0 < 1 }
                    ? "a whole number from 1 up, or a list of them" : nil
            case .choice(let choices): choices.contains(text) ? nil : choices.joined(separator: " or ")
            }
        if let expected { throw Failure.usage("\(flag) takes \(expected), not \"\(text)\".") }
    }
}

/// Options that help lists under one heading.
struct OptionGroup: Sendable {
    let title: String
    var options: [Option]
}

extension [OptionGroup] {
    /// These groups without `unwanted`, and without any group that is then empty.
    func removing(_ unwanted: Option...) -> [OptionGroup] {
        map { OptionGroup(title: $0.title, options: $0.options.filter { !unwanted.contains($0) }) }
            .filter { !$0.options.isEmpty }
    }

    /// These groups with `letter` left free, for a command that has its own meaning for it.
    func freeing(_ letter: Character) -> [OptionGroup] {
        map { group in
            var group = group
            for index in group.options.indices where group.options[index].letter == letter {
                group.options[index].letter = nil
            }
            return group
        }
    }
}
