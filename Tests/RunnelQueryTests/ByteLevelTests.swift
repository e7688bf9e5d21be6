import RunnelCore
import RunnelQuery
import TestSupport
import Testing

/// The code that reads words at a time or writes through pointers, against plain versions.
struct ByteLevelTests {
    private static let pieces: [String] = [
        "a", "\"", "\\", "\n", "\u{1}", "\u{1F}", " ", "\u{7F}", "é", "🌊", "plain text",
    ]

    @Test(arguments: 0..<10)
    func quotedTextReadsBackWithFoundation(seed: Int) throws {
        var random = SeededRandom(seed: seed)
        for _ in 0..<50 {
            let text = (0..<random.number(0...150)).map { _ in random.pick(Self.pieces) }.joined()
            var quoted: [UInt8] = []
            JSONText.appendQuoted(text, to: &quoted)
            try #require(try JSONDecoder().decode(String.self, from: Data(quoted)) == text)
            try #require(try JSONSelection(".").results(in: Data(quoted)) == [text])
        }
    }

    @Test func theLongestEscapesFit() {
        var quoted: [UInt8] = []
        JSONText.appendQuoted(String(repeating: "\u{1}", count: 500), to: &quoted)
        #expect(String(utf8: quoted) == "\"" + String(repeating: "\\u0001", count: 500) + "\"")
    }

    @Test func eachByteIsJudgedAtEachPlaceInAString() {
        for place in 0..<20 {
            for byte in UInt8.min...UInt8.max {
                var text = [UInt8](repeating: UInt8(ascii: "x"), count: 20)
                text[place] = byte
                let isPlain = byte >= 0x20 && !byte.isOne(of: "\"\\")
                #expect(([0x22] + text + [0x22]).withUnsafeBytes { JSONView($0) != nil } == isPlain)
                #expect(text.withUnsafeBytes { $0.isASCII } == (byte < 0x80))
            }
        }
    }

    @Test(arguments: [65_534, 65_535, 65_536, 70_000])
    func aMessageMayBeLongerThanAReadersNotes(size: Int) throws {
        let frame = #"{"a":[""],"b":{"c":7}}"#
        let json = #"{"a":[""# + String(repeating: "x", count: size - frame.count) + #""],"b":{"c":7}}"#
        #expect(try JSONSelection(".b.c").results(in: Data(json)) == ["7"])
    }

    @Test func aReaderForgetsEarlierMessages() throws {
        var random = SeededRandom(seed: 1)
        let reader = JSONReader()
        for _ in 0..<300 {
            let tree = Tree.random(&random)
            let whole = Data(Tree.array([tree, .null]).text(gap: random.pick(["", " "])))
            #expect(whole.dropLast().withUnsafeBytes { reader.value(of: $0) == nil })
            let first = whole.withUnsafeBytes { reader.value(of: $0).map { String(utf8: $0[0].rawText) } }
            #expect(first == tree.rawText)
        }
    }
}
