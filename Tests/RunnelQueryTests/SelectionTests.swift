import RunnelCore
import RunnelQuery
import TestSupport
import Testing

struct SelectionTests {
    private func select(_ expression: String, from json: Data) throws -> String {
        guard let results = try JSONSelection(expression).results(in: json) else { return "<notJSON>" }
        return results.isEmpty ? "<nothing>" : results.joined(separator: "|")
    }

    @Test(arguments: [
        (".a[0].b", "x\n\"é🌊\u{FFFD}!"), (".a[1]", "1.10"), (".a[-1]", #"{"k":[true,"a b"]}"#), (".a[3]", "<nothing>"),
        (".a[-4]", "<nothing>"), (".n", "<nothing>"), (".a.b", "<nothing>"), (".[\"o k\"]", "-1e+30"),
        (".\"o k\"", "-1e+30"),
        (".twice", "2"), (".é", "escaped"), (".a[0].b[0]", "<nothing>"),
    ])
    func selects(path: String, expected: String) throws {
        let json = #"""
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

    @Test(arguments: [(".r.$type", "post"), (".x-id", "1.50"), (#"["x-id"]"#, "1.50"), (".r.@id.[0]", "7")])
    func pathsThatJQLacks(path: String, expected: String) throws {
        #expect(try select(path, from: Data(#"{"r":{"$type":"post","@id":[7]},"x-id":1.50}"#)) == expected)
    }

    @Test(arguments: [
        (".o[]", "3|2"), (".l[].k", "a\tb\0|false"), (".no // .f // .o.b", "2"), (".no // .f", "false"),
        (".l[].k // .o.a", "a\tb\0"), ("[.no, .o.a, .l[1]]", "[null,3,5]"), ("[.f[]]", "[null]"),
        ("[.l[].k, .o] | @tsv", #"a\tb\0"# + "\t\tfalse\t"),
    ])
    func alternativesElementsAndRows(expression: String, expected: String) throws {
        let json = #"{"o": {"a": 1, "b": 2, "a": 3}, "f": false, "l": [{"k": "a\tb\u0000"}, 5, {"k": false}]}"#
        #expect(try select(expression, from: Data(json)) == expected)
    }

    @Test(arguments: [
        (#"{"id":1790000000123456789012}"#, "1790000000123456789012"), (#"{"id":"\u00e9"}"#, "é"),
        (#"{"seq":1.50}"#, "1.50"), (#"{"id":true}"#, nil), (#"{"id":[1]}"#, nil), ("7", nil),
    ])
    func aFieldIsAStringOrANumberAsWritten(json: String, expected: String?) throws {
        let field = try JSONField(".id // .seq")
        #expect(Data(json).withUnsafeBytes { JSONView($0).flatMap(field.text) } == expected)
    }

    @Test func depthCannotOverflowTheStack() throws {
        let deep = String(repeating: "[{\"a\":[", count: 20_000) + "1" + String(repeating: "]}]", count: 20_000)
        #expect(try select(".[0].a", from: Data(deep)).utf8.count == deep.utf8.count - 8)
    }

    @Test(arguments: 0..<100)
    func quotedTextReadsBackHereAndInFoundation(seed: Int) throws {
        var random = SeededRandom(seed: seed)
        let text = (0..<20).map { _ in
            String(repeating: "plain é", count: random.number(0...5))
                + random.pick(["a", "\"", "\\", "\n", "\r", "\t", "\0", "\u{1B}", "\u{7F}", "é", "🌊", "/"])
        }.joined()
        var json: [UInt8] = []
        JSONText.appendQuoted(text, to: &json)
        #expect(
            try select(".", from: Data(json)) == text && JSONDecoder().decode(String.self, from: Data(json)) == text)
    }
}
