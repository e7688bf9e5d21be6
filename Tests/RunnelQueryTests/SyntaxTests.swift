import RunnelCore
import RunnelQuery
import Testing

struct SyntaxTests {
    private func faultPosition(_ parse: () throws -> Any) -> Int? {
        guard case .failure(let error) = Result(catching: parse) else { return nil }
        return (error as? ExpressionError)?.position
    }

    @Test(arguments: [
        ("", 1), ("a", 1), ("..", 2), (".a.", 4), (".a[", 4), (".a[x]", 4), (".a[1:2]", 5), (".a?", 3), ("[]", 1),
        (".é | length", 4), (".a + .b", 4), (".a, .b", 3), (#".["a]"#, 3), (#".["\(.a)"]"#, 3), ("{a: .a}", 1),
        ("[.a,]", 5), ("[.a] | @csv", 8), (".a | @tsv", 4), (".a == 1", 4), ("(.a)", 1), (#".a // "none""#, 7),
        (".a[99999999999999999999]", 4),
    ])
    func aSelectionIsRefusedWhereItGoesWrong(text: String, position: Int) {
        #expect(faultPosition { try JSONSelection(text) } == position)
    }

    @Test(arguments: [
        (".a[]", 3), ("[.a, .b]", 2), (".a == .b", 7), (".a = 1", 4), (".a == 'x'", 7), (".a == [1]", 7), ("(.a", 4),
        (".a and", 7), (".a android", 4), (".a < 1 < 2", 8), ("true", 5), (".a == nullx", 7), (".a | not", 4),
        ("select(.a)", 1), (".a == 01", 7),
    ])
    func aConditionIsRefusedWhereItGoesWrong(text: String, position: Int) {
        #expect(faultPosition { try JSONCondition(text) } == position)
    }

    @Test(arguments: [".ids[]", "[.a]", ".a == 1"])
    func aFieldIsOneValue(text: String) {
        #expect(throws: ExpressionError.self) { try JSONField(text) }
    }

    @Test func depthIsLimitedAndLengthIsNot() throws {
        func nested(_ depth: Int) -> String {
            String(repeating: "(", count: depth) + ".a" + String(repeating: ")", count: depth)
        }
        let json = Data(#"{"a":1}"#)
        #expect(try JSONCondition(nested(64)).matches(json))
        #expect(faultPosition { try JSONCondition(nested(100_000)) } == 65)
        #expect(throws: ExpressionError.self) { try JSONSelection("." + String(repeating: "[]", count: 65)) }
        #expect(try JSONCondition(String(repeating: ".b or ", count: 5000) + ".a").matches(json))
    }

    @Test(arguments: [
        ("9007199254740993", ". > 9007199254740992"), ("18446744073709551615", ". > 18446744073709551614"),
        ("-9223372036854775808", ". < -9223372036854775807"), ("-0", ". == 0"), ("1e2", ". == 100"),
        ("1e999", ". > 18446744073709551615"), ("18446744073709551617", ". == 18446744073709551616"),
    ])
    func integersOf64BitsAreExact(json: String, condition: String) throws {
        #expect(try JSONCondition(condition).matches(Data(json)))
    }
}
