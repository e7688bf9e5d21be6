import RunnelKit
import TestSupport
import Testing

struct JSONPathTests {
    private func select(_ path: String, from json: Data) throws -> String {
        let parsed: JSONPath = try #require(JSONPath(path))
        var output: [UInt8] = []
        let selection: JSONPath.Selection = json.withUnsafeBytes { parsed.select(from: $0, into: &output) }
        return selection == .found ? String(utf8: output) : "<\(selection)>"
    }

    @Test(arguments: [
        (".a[0].b", "x\n\"é🌊\u{FFFD}!"), (".a[1]", "1.10"), (".a[-1]", #"{"k":[true,"a b"]}"#), (".a[3]", "<nothing>"),
        (".a[-4]", "<nothing>"), (".n", "<nothing>"), (".a.b", "<nothing>"), (".[\"o k\"]", "-1e+30"),
        (".\"o k\"", "-1e+30"),
        (".twice", "2"), (".é", "escaped"), (".a[0].b[0]", "<nothing>"),
    ])
    func selects(path: String, expected: String) throws {
        let json: String = #"""
            { "a": [ {"b": "x\n\"é\ud83c\udf0a\ud83c!"}, 1.10, { "k" : [ true, "a b" ] } ],
              "n": null, "o k": -1e+30, "twice": 1, "twice": 2, "\u00e9": "escaped" }
            """#
        #expect(try select(path, from: Data(json)) == expected)
    }

    @Test(arguments: [
        "", "[DONE]", "{", #"{"a":1}x"#, #"{"a":1,}"#, "[1 2]", "01", "1.", "-", "tru", #""\x""#, #""\u12""#, "\"\n\"",
        "[}", "{1:2}",
    ])
    func refusesWhatIsNotJSON(text: String) throws {
        #expect(try select(".", from: Data(text)) == "<notJSON>")
    }

    @Test(arguments: ["", "a", "..", ".a.", ".a[", ".a[x]", ".a[]", ".a | .b", ".[\"a]"])
    func refusesBadPaths(text: String) {
        #expect(JSONPath(text) == nil)
    }

    @Test func depthCannotOverflowTheStack() throws {
        let deep: String = String(repeating: "[{\"a\":[", count: 20_000) + "1" + String(repeating: "]}]", count: 20_000)
        #expect(try select(".[0].a", from: Data(deep)).utf8.count == deep.utf8.count - 8)
    }

    @Test(arguments: 0..<100)
    func quotedTextReadsBackHereAndInFoundation(seed: Int) throws {
        var random: SeededRandom = SeededRandom(seed: seed)
        let text: String = (0..<20).map { _ in
            String(repeating: "plain é", count: random.number(0...5))
                + random.pick(["a", "\"", "\\", "\n", "\r", "\t", "\0", "\u{1B}", "\u{7F}", "é", "🌊", "/"])
        }.joined()
        var json: [UInt8] = []
        JSONText.appendQuoted(text.utf8, to: &json)
        #expect(
            try select(".", from: Data(json)) == text && JSONDecoder().decode(String.self, from: Data(json)) == text)
    }
}
