import RunnelCore
import TestSupport
import Testing

@testable import RunnelCLI

struct OptionTests {
    @Test func flagsComeInEveryFormAndPlace() throws {
        let arguments = try Arguments(
            ["-fsSLXPUT", "url", "--header=A: b=c", "-H", "-x", "-m", "2m", "--", "--verbose"], for: .request)
        #expect(
            arguments.text(.method) == "PUT" && arguments.values(.header) == ["A: b=c", "-x"] && arguments.has(.silent))
        #expect(arguments.time(.maxTime) == .seconds(120) && arguments.operands == ["url", "--verbose"])
    }

    @Test(arguments: [
        (["request", "--heder"], "--header"), (["dowload"], "download"), (["sse", "--count", "0"], "from 1"),
        (["sse", "--duration"], "needs a value"), (["sse", "--join=1"], "takes no value"),
        (["lines", "--event", "e"], "runnel sse"),
        (["sse", "--format", "xml"], "data or json"), (["request", "-Z"], "-Z"),
        (["https://a.test"], "runnel request URL"),
    ])
    func mistakesNameTheirCause(words: [String], part: String) async {
        let failure = await thrown { try Invocation(words) } as? Failure
        #expect(failure?.exitCode == .usage && failure?.sentence?.includes(part) == true)
    }

    @Test func quantities() {
        #expect(["0.5", "500ms", ".5s"].map(Quantity.time) == Array(repeating: .milliseconds(500), count: 3))
        #expect(["65536", "64k", "64KiB", "0.0625MB"].map(Quantity.size) == Array(repeating: 65536, count: 4))
        for text in ["", "soon", "-1", "nan", "inf", "0x10", "1e3", "1.2.3", "5 parsecs"] {
            #expect(Quantity.time(text) == nil && Quantity.size(text) == nil)
        }
        #expect(Quantity.size("99999999999999T") == nil && Quantity.time(String(repeating: "9", count: 400)) == .never)
    }

    @Test(arguments: Command.all.map(\.name))
    func theTableIsSoundAndHelpShowsIt(name: String) throws {
        let command = try Command.named(name)
        let letters = command.options.compactMap(\.letter)
        #expect(Set(command.options.map(\.name)).count == command.options.count && Set(letters).count == letters.count)
        let page = Help.fullPage(for: command)
        #expect(
            command.options.allSatisfy { $0.help.isEmpty || page.includes($0.flag) }
                && page.includes("  runnel \(name)"))
        #expect((2...3).contains(command.examples.count) && page.hasSuffix("\(command.examples.last ?? "")\n"))
        #expect(page.pieces(between: "\n").dropLast(command.examples.count + 1).allSatisfy { $0.count <= 100 })
    }

    @Test(arguments: Command.all.map(\.name))
    func theShortHelpFitsOnAScreenAndLeadsToTheRest(name: String) throws {
        let command = try Command.named(name)
        func shown(_ words: String...) throws -> String? {
            if case .show(let text) = try Invocation(words) { text } else { nil }
        }
        let page = try #require(try shown(name, "--help"))
        #expect(page.pieces(between: "\n").count <= 36 && page.includes("Examples:\n  "))
        #expect(command.main?.allSatisfy { page.includes($0.flag + " ") || page.includes($0.flag + "\n") } != false)
        #expect(command.main == nil || page.hasSuffix("--help all lists all \(command.options.count) flags.\n"))
        #expect(
            try [shown(name, "--help", "all"), shown("help", name, "all")].allSatisfy {
                $0 == Help.fullPage(for: command)
            })
    }
}
