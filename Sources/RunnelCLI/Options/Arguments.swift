import RunnelCore

/// A command's checked options, in the order given, and its operands.
struct Arguments: Sendable {
    let command: Command
    private(set) var given: [(option: Option, value: String)] = []
    private(set) var operands: [String] = []

    init(_ words: ArraySlice<String>, for command: Command) throws {
        self.command = command
        var rest = words
        while let word = rest.popFirst() {
            if word == "--" {
                operands += rest
                break
            } else if word.hasPrefix("--") {
                let (flag, attached): (String, String?) = word.cut(at: "=")
                try add(command.option(for: flag), attached: attached, rest: &rest)
            } else if word.hasPrefix("-"), word != "-" {
                try addLetters(word.dropFirst(), rest: &rest)
            } else {
                operands.append(word)
            }
        }
        operands += values(.url)
    }

    func has(_ option: Option) -> Bool { given.contains { $0.option == option } }

    func values(_ option: Option) -> [String] { given.filter { $0.option == option }.map(\.value) }

    /// Of an option that is given twice, the last counts.
    func text(_ option: Option) -> String? { values(option).last }

    /// Whether the last of two opposite flags is `on`; `nil` if neither is given.
    func toggle(on: Option, off: Option) -> Bool? {
        given.last { $0.option == on || $0.option == off }.map { $0.option == on }
    }

    func number(_ option: Option) -> Int? { text(option).flatMap { Int($0) } }

    func size(_ option: Option) -> Int? { text(option).flatMap(Quantity.size) }

    func time(_ option: Option) -> Duration? { text(option).flatMap(Quantity.time) }

    /// A time limit, where 0 is none.
    func limit(_ option: Option) -> Duration? { time(option).map { $0 == .zero ? .never : $0 } }

    /// The time limit for the whole command. A benchmark's `--max-time` is for each operation instead.
    var commandTimeLimit: Duration? { command.name == Command.bench.name ? nil : limit(.maxTime) }

    /// The value of `--progress`, or what stands for it.
    var progressStyle: String? { has(.noProgressMeter) ? "none" : text(.progress) }

    func requireNoOperands() throws {
        guard operands.isEmpty else {
            throw Failure.usage("runnel \(command.name) takes only flags; see runnel \(command.name) --help.")
        }
    }

    /// The only operand.
    func url() throws -> String {
        guard let url = operands.first, operands.count == 1 else {
            let problem = operands.isEmpty ? "needs a URL" : "takes one URL, not \(operands.count)"
            let takesFile = !operands.isEmpty && command.options.contains(.uploadFile)
            let hint = takesFile ? "-T FILE sends a file" : "see runnel \(command.name) --help"
            throw Failure.usage("runnel \(command.name) \(problem); \(hint).")
        }
        return url
    }

    /// In `-fsSLo FILE` and `-XPUT`, the first letter that takes a value takes the rest of the word, or the next word.
    private mutating func addLetters(_ letters: Substring, rest: inout ArraySlice<String>) throws {
        // `-header` would otherwise be `-h`, and succeed without a request.
        if letters.count > 2, command.options.contains(where: { $0.name == letters }) {
            throw Failure.usage("There is no flag -\(letters); did you mean --\(letters)?")
        }
        var letters = letters
        while let letter = letters.popFirst() {
            let option = try command.option(for: "-\(letter)")
            guard option.value == .none else {
                return try add(option, attached: letters.isEmpty ? nil : String(letters), rest: &rest)
            }
            given.append((option, ""))
        }
    }

    private mutating func add(_ option: Option, attached: String?, rest: inout ArraySlice<String>) throws {
        guard let placeholder = option.placeholder else {
            guard attached == nil else { throw Failure.usage("\(option.flag) takes no value.") }
            return given.append((option, ""))
        }
        guard let value = attached ?? rest.popFirst() else {
            throw Failure.usage("\(option.flag) needs a value: \(placeholder).")
        }
        try option.check(value)
        given.append((Option.synonyms[option] ?? option, value))
    }
}
