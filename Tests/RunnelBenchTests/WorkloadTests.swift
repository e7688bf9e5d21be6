import RunnelKit
import RunnelQuery
import TestSupport
import Testing

@testable import RunnelBench

/// The requests of a chat, without any server.
struct WorkloadTests {
    private let scratch: Scratch

    init() throws { scratch = try Scratch() }

    private func workload(
        _ path: String = "/v1/chat/completions", prompts: String? = nil, trace: String? = nil, extras: String? = nil,
        seed: Int? = 1, _ adjust: (inout ChatOptions) -> Void = { _ in }
    ) async throws -> ChatWorkload {
        var options = ChatOptions()
        if let prompts { try await options.readPrompts(atPath: scratch.write("prompts", prompts)) }
        if let trace { try await options.readTrace(atPath: scratch.write("trace", trace)) }
        adjust(&options)
        var request = Request.get(path)
        request.body = extras.map { .text($0) }
        return try await ChatWorkload(options, for: request, seed: seed)
    }

    /// The words of the first `count` prompts. Without a scale, each is a token.
    private func words(of workload: ChatWorkload, count: Int) throws -> [[String]] {
        try (0..<count).map { try workload.conversation($0).body.texts[0].pieces(between: " ") }
    }

    // MARK: Bodies

    @Test(arguments: [
        (
            "/v1/chat/completions/",
            #""stream_options":{"include_usage":true},"max_tokens":9,"ignore_eos":true,"messages":[{"role":"user","content":"a"}]"#
        ),
        ("/v1/completions", #""stream_options":{"include_usage":true},"max_tokens":9,"ignore_eos":true,"prompt":"a""#),
        ("/v1/responses", #""max_output_tokens":9,"ignore_eos":true,"input":[{"role":"user","content":"a"}]"#),
        ("/v1/messages", #""max_tokens":9,"messages":[{"role":"user","content":"a"}]"#),
        ("/api/generate", #""options":{"num_predict":9},"prompt":"a""#),
    ])
    func thePathChoosesTheFormatAndAFixedLengthOverrulesAPromptsOwn(path: String, members: String) async throws {
        let line = #"{"prompt":"a","max_tokens":3,"max_completion_tokens":3,"ignore_eos":false}"#
        let workload = try await workload(path, prompts: line) { $0.outputTokens = 9...9 }
        let request = try workload.conversation(0).request
        #expect(request.body?.data?.text == #"{"stream":true,\#(members)}"#)
        #expect(request.method == .post && request.headers.contentType == .json)
    }

    @Test func aFixedLengthTakesTheNameThatTheExtraMembersUse() async throws {
        let workload = try await workload(extras: #"{"max_completion_tokens":1}"#) { $0.outputTokens = 9...9 }
        let body = try workload.conversation(0).body.text
        #expect(body.includes(#""max_completion_tokens":9"#) && !body.includes("max_tokens"))
    }

    @Test func extraMembersAreMergedIntoOurOwn() async throws {
        let newer = try await workload(extras: #"{ "stream_options": null, "max_completion_tokens": 9 }"#) {
            ($0.model, $0.prompts) = ("m\"1", ["a", "b"])
        }
        #expect(
            try newer.conversation(3).body.text
                == #"{"model":"m\"1","stream":true,"messages":[{"role":"user","content":"b"}],"max_completion_tokens":9}"#
        )
        let deep = #"{"options": {"a": {"b": null, "c": [null]}}, "absent": null, "messages": []}"#
        #expect(
            try await workload("/api/chat", extras: deep).conversation(0).body.text
                == #"{"stream":true,"options":{"num_predict":128,"a":{"c":[null]}},"messages":[]}"#)
        let abyss = String(repeating: #"{"a":"#, count: 50_000) + "1" + String(repeating: "}", count: 50_000)
        #expect(try await workload(extras: abyss).conversation(0).body.count > abyss.utf8.count)
        await #expect(throws: HTTPError.self) { try await workload(extras: "[1]") }
    }

    @Test(arguments: [
        ("/messages", #"{"model":"m","stream":true,"max_tokens":7,"messages":[],"tools":[1],"system":"s"}"#),
        ("/api/chat", #"{"model":"m","stream":true,"options":{"num_predict":7},"messages":[],"tools":[1]}"#),
        ("/responses", #"{"model":"m","stream":true,"max_output_tokens":7,"input":[],"tools":[1]}"#),
    ])
    func aPromptsOwnMembersAreSentIfTheAPIHasThem(path: String, body: String) async throws {
        let line =
            #"{"messages":[],"max_tokens":7,"tools":[1],"system":"s","stream":false,"model":"x","top_p":null,"id":3}"#
        #expect(try await workload(path, prompts: line) { $0.model = "m" }.conversation(0).body.text == body)
    }

    @Test func nullsInsideAPromptsMembersAreKept() async throws {
        let workload = try await workload(prompts: #"{"prompt":"a","response_format":{"schema":{"const":null}}}"#)
        #expect(try workload.conversation(0).body.text.includes(#"{"const":null}"#))
    }

    @Test func anEndpointForTextGetsAWholeConversationAndRefusesWhatIsNoText() async throws {
        let talk = try await workload("/completions", prompts: #"{"turns":["a","b"]}"#) { $0.turns = 2 }
        #expect(try talk.conversation(0).next(after: "c")?.body.text.includes(#""prompt":"a\n\nc\n\nb""#) == true)
        let picture = #"{"messages":[{"role":"user","content":[{"type":"image_url"}]}]}"#
        await #expect(throws: HTTPError.self) { try await workload("/completions", prompts: picture) }
    }

    // MARK: Generated prompts

    @Test func generatedPromptsStartDifferentlyUnlessTheirSeedIsTheSame() async throws {
        var all: [[String]] = []
        for seed in [nil, nil, 1, 2] { all += try await words(of: workload(seed: seed), count: 20) }
        #expect(Set(all.map(\.first)).count == 80 && all.allSatisfy { $0.count == 200 })
        #expect(all.joined().allSatisfy { [5, 9].contains($0.count) })
        #expect(try await words(of: workload(seed: 1), count: 20) == Array(all[40..<60]))
    }

    @Test(arguments: 1...5)
    func evenAFewLengthsAreSpreadEvenly(seed: Int) async throws {
        let workload = try await workload(seed: seed) { ($0.inputTokens, $0.outputTokens) = (1...400, 1...400) }
        let inputs = try words(of: workload, count: 100).map(\.count)
        let outputs = try (0..<100).map { try workload.conversation($0).tokenLimit }
        for lengths in [inputs, outputs] {
            #expect((0..<4).allSatisfy { quarter in (22...28).contains(lengths.count { ($0 - 1) / 100 == quarter }) })
        }
        #expect((15...35).contains(zip(inputs, outputs).count { $0 > 200 && $1 > 200 }))
    }

    @Test(arguments: [nil, "own words"])
    func eachPromptStartsWithOneOfThePrefixes(given: String?) async throws {
        let workload = try await workload(prompts: given) {
            ($0.prefixTokens, $0.prefixCount, $0.promptWords) = (50, 3, 21)
        }
        let prompts = try words(of: workload, count: 12)
        #expect(Set(prompts.map { Array($0.prefix(51)) }).count == 3 && Set(prompts.map(\.first)).count == 3)
        #expect(Set(prompts.map { $0.dropFirst(51).joined(separator: " ") }).count == (given == nil ? 12 : 1))
        #expect(prompts.allSatisfy { $0.count == (given == nil ? 71 : 53) })
    }

    @Test func optionsOutOfBoundsAreRefused() async {
        let faults: [(inout ChatOptions) -> Void] = [
            { $0.inputTokens = 0...9 }, { $0.outputTokens = 1...(.max) }, { $0.prefixTokens = -1 }, { $0.turns = 0 },
            { $0.prefixCount = 0 }, { $0.speed = .nan }, { $0.promptWords = .max },
        ]
        for fault in faults { await #expect(throws: HTTPError.self) { try await workload("/", fault) } }
    }

    // MARK: Files

    @Test func aFileOfPromptsIsReadAsPeopleSaveIt() async throws {
        let text =
            "\u{FEFF}[INST] {a} \"b\"\r\n \r\n{ \"prompt\": \"é\" }\r\n{\"messages\": [ {\"role\": \"system\"} ]}"
        let workload = try await workload(prompts: text)
        #expect(
            try (0..<4).map { try workload.conversation($0).body.texts } == [
                ["[INST] {a} \"b\""], ["é"], [], ["[INST] {a} \"b\""],
            ])
        #expect(try workload.conversation(2).body.text.includes(#""messages":[{"role":"system"}]"#))
    }

    @Test(arguments: [("[\n", ",\n", "\n]\n"), ("\u{FEFF} [", " , ", "]"), ("", "\r\n", "")])
    func shareGPTGivesWhatItsHumansSaid(opening: String, separator: String, closing: String) async throws {
        let talks: [[(String, String)]] = [
            [("gpt", "Hi"), ("human", #"a}\"]\\"#), ("gpt", "-"), ("user", "b"), ("human", "c")], [("gpt", "Alone")],
            [],
            [("system", "-"), ("human", ""), ("human", "d")],
        ]
        let records = talks.map { talk in
            #"{"id":1,"conversations":[\#(talk.map { #"{"from":"\#($0)","value":"\#($1)"}"# }.joined(separator: ","))]}"#
        }
        let workload = try await workload(prompts: opening + records.joined(separator: separator) + closing) {
            $0.turns = 2
        }
        let second = try #require(try workload.conversation(0).next(after: "x"))
        #expect(second.body.texts == [#"a}"]\"#, "x", "b"] && second.next(after: "y") == nil)
        #expect(try workload.conversation(1).body.texts == ["d"] && workload.conversation(1).next(after: "x") == nil)
    }

    @Test func promptsBeyondTheMemoryOfASpoolAreReadInAnyOrder() async throws {
        let filler = String(repeating: "é", count: 20_000)
        let records = (0..<60).map { #"{"turns":["\#($0)\#(filler)"]}"# }
        let workload = try await workload(prompts: "[" + records.joined(separator: ",") + "]")
        for number in [59, 0, 26, 52] {
            #expect(try workload.conversation(number).body.texts == ["\(number)\(filler)"])
        }
    }

    @Test func anArrayIsSplitTheSameWhereverItIsCut() throws {
        let elements = [#"{"a":"}\\"}"#, #"{"b":[{"c":"\"{"}]}"#]
        let text = Data(" [\(elements.joined(separator: " ,\n"))] ")
        for cut in 0...text.count {
            var (splitter, found) = (ArraySplitter(limit: 20), [String]())
            for piece in [text.prefix(cut), text.dropFirst(cut)] { try splitter.split(piece, into: &found) }
            try splitter.finish()
            #expect(found == elements)
        }
        var (small, found) = (ArraySplitter(limit: 12), [String]())
        #expect(throws: LoadFile.BadLine.self) { try small.split(text, into: &found) }
    }

    @Test(arguments: [
        ("a\n\n{\"text\": \"b\"}", "line 3"), ("{\"prompt\": \"cut", "line 1"), ("\r\n", "empty"),
        ("[\n\"a\"]", "jq -c"),
        (#"[{"prompt":"a"},{"prompt":"#, "element 2 is cut off"), (#"[{"prompt":"a"},1]"#, "element 2 is not"),
        (#"[{"prompt":"a"}] x"#, "after the end"), (#"[{"prompt":"a"}{}]"#, "comma"),
        (#"[{"prompt":"a"},{a}]"#, "element 2 is not"),
        (#"{"turns":[]}"#, "turns"), (#"{"conversations":[]}"#, "human"),
        (#"{"conversations":[{"role":"user"}]}"#, "from"),
    ])
    func aBadFileOfPromptsIsRefusedWithItsPlace(text: String, words: String) async {
        #expect(await thrown { _ = try await workload(prompts: text) }?.text.includes(words) == true)
    }

    @Test func aTracesEqualIDsAreEqualBlocks() async throws {
        let lines = [(1200, "[1,2,3]"), (1100, "[1,2,4]"), (700, "[5,2]"), (600, "[1]"), (600, "[1]"), (0, "null")].map
        {
            #"{"timestamp":0,"input_length":\#($0),"output_length":7,"hash_ids":\#($1)}"#
        }
        let workload = try await workload(trace: lines.joined(separator: "\r\n\r\n"))
        let prompts = try words(of: workload, count: 6)
        #expect(try prompts.map(\.count) == [1200, 1100, 700, 600, 600, 1] && workload.conversation(0).tokenLimit == 7)
        let blocks = [(0, 1), (0, 2), (0, 3), (3, 4)].map { zip(prompts[$0], prompts[$1]).prefix(while: ==).count }
        #expect(zip(blocks, [1025, 0, 513, 513]).allSatisfy { ($1...$1 + 2).contains($0) })
        #expect(prompts[2][513..<700] == prompts[0][513..<700])
    }

    @Test(arguments: [
        #""timestamp":4,"input_length":1,"output_length":1"#, #""timestamp":"5","input_length":1,"output_length":1"#,
        #""timestamp":5,"input_length":1e99,"output_length":1"#, #""timestamp":5,"input_length":1,"output_length":-1"#,
        #""timestamp":5,"input_length":1,"output_length":1,"hash_ids":[[]]"#, #""timestamp":1e999"#,
        #""timestamp":1e300,"input_length":1,"output_length":1"#,
    ])
    func aBadLineOfATraceIsNamed(members: String) async {
        let trace = #"{"timestamp":5,"input_length":1,"output_length":1}"# + "\n\n{\(members)}"
        #expect(await thrown { _ = try await workload(trace: trace) }?.text.includes("line 3") == true)
    }
}
