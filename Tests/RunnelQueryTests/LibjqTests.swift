import RunnelCore
import RunnelQuery
import TestSupport
import Testing

/// Programs that libjq runs. Debian's `jq` brings it.
@Suite(.enabled(if: Installed.has("jq"), "jq is not installed"))
struct LibjqTests {
    private func run(_ text: String, on json: String) throws -> (texts: [String], hasTruth: Bool) {
        let program = try JQProgram(text)
        let results = try Data(json).withUnsafeBytes { try program.run(on: #require(JSONView($0))) }
        var texts: [String] = []
        results.forEach { texts.append(String(utf8: $0)) }
        return (texts, results.hasTruth)
    }

    @Test func resultsArePrintedAsTheSubsetPrintsThem() throws {
        let results = try run(".a, .none, {b: (.n * 2)}, false", on: #"{"a":"é\u0000\n","n":2}"#)
        #expect(results.texts == ["é\0\n", #"{"b":4}"#, "false"] && results.hasTruth)
        #expect(try !run("false, null, empty", on: "1").hasTruth)
    }

    @Test(arguments: 0..<4)
    func theSubsetAgreesWithLibjq(seed: Int) throws {
        var random = SeededRandom(seed: 200 + seed)
        let documents = (0..<10).map { _ in Data(Tree.random(&random).text()) }
        let conditions = (0..<20).map { _ in RandomExpression.condition(&random) }
        let program = try JQProgram(
            conditions.map { "(if (\($0.jq)) then true else false end)" }.joined(separator: ", "))
        for json in documents {
            var verdicts: [Bool] = []
            try json.withUnsafeBytes { try program.run(on: #require(JSONView($0))) }.forEach {
                verdicts.append($0.count == 4)
            }
            #expect(try verdicts == conditions.map { try JSONCondition($0.text).matches(json) }, "\(json.text)")
        }
    }

    @Test func onlyWhatTheSubsetCannotReadGoesToLibjq() throws {
        func isProgram(_ text: String) throws -> Bool {
            if case .program = try JQExpression<JSONSelection>(text) { true } else { false }
        }
        #expect(try ["[.a, .b] | @tsv", ".x-id", ".a | length"].map(isProgram) == [false, false, true])
    }

    @Test(arguments: [".a |", "nothing(1)", #"import "absent" as a; ."#, "$absent"])
    func aProgramThatDoesNotCompileIsRefused(text: String) {
        #expect(throws: JQProgram.CompileError.self) { try JQProgram(text) }
    }

    @Test(arguments: [#"1, error("no")"#, ".a + 1", #""no" | halt_error"#, "input", #"repeat("x" * 1000000)"#])
    func aFailureGivesNoResults(text: String) {
        #expect(throws: JQProgram.Failure.self) { try run(text, on: #"{"a":"text"}"#) }
    }

    @Test func aProgramRunsAgainAfterAFailureOrAHalt() throws {
        let program = try JQProgram(#"if . == 1 then error("no") elif . == 2 then halt else . end"#)
        let outcomes = ["1", "2", "3"].map { Data($0).withUnsafeBytes { try? JSONView($0).map(program.run)?.hasTruth } }
        #expect(outcomes == [nil, false, true])
    }

    /// From version 1.7 on, libjq keeps the digits.
    @Test func noIntegerIsRoundedInSilence() throws {
        let json = #"{"id":9007199254740993,"price":3,"text":"9007199254740993"}"#
        for text in ["{id}", ".id | tostring", ".text | tonumber"] {
            #expect((try? run(text, on: json))?.texts.first?.includes("9007199254740993") != false)
        }
        #expect(try run("{price, text}", on: json).texts == [#"{"price":3,"text":"9007199254740993"}"#])
        #expect(
            try run("{p, q: (.p * 1e30)}", on: #"{"id":1234567890123456789,"p":1.5}"#).texts.first?.hasPrefix(
                #"{"p":1.5,"#) == true)
        #expect(try run("{id}", on: #"{"id":9007199254740992}"#).texts == [#"{"id":9007199254740992}"#])
    }
}
