import RunnelCore
import RunnelQuery

@testable import RunnelStreaming

extension FuzzTarget {
    static let events: FuzzTarget = FuzzTarget(
        "events", seeds: ["\u{FEFF}id: 1\r\nevent: e\ndata: a\rdata\nretry: 50\n: note\n\ndata:é\n\nid\n\ndata: cu"]
    ) { bytes in
        func read(_ pieces: [Data]) -> ([ServerSentEvent], String, Duration?, Bool) {
            var parser = EventParser(maxEventSize: 200)
            var events: [ServerSentEvent] = []
            let isWhole = (try? (pieces.forEach { try parser.parse($0, into: &events) }, parser.finish())) != nil
            return (events, parser.lastEventID, parser.reconnectionTime, isWhole)
        }
        try require(read([Data(bytes)]) == read(pieces(bytes)), "any split gives the same events")
    }

    static let answers: FuzzTarget = FuzzTarget(
        "answers",
        seeds: [
            "data: {\"type\":\"message_start\"}\n\n{\n \"error\": {\"message\": \"}\\\"\"}\n}\nerror: x\n",
            "data: {\"object\":\"chat.completion.chunk\",\"choices\":[{\"finish_reason\":\"error\"}]}\n\ndata: END",
            "data: {\"candidates\":[{\"content\":1}],\"model\":1,\"done\":false}\n\nevent: stop\ndata: {\n",
        ]
    ) { bytes in
        func read(_ pieces: [Data]) async -> [String] {
            let chunks = AsyncStream { continuation in
                for piece in pieces { continuation.yield(piece) }
                continuation.finish()
            }
            let feed = chunks.events(StreamOptions(until: [.data("END"), .event("stop", isRequired: false)]))
            var seen: [String] = []
            do {
                for try await event in feed.checkingErrors() { seen.append(event.data) }
            } catch {
                seen.append("\(error)")
            }
            return seen
        }
        try require(await read([Data(bytes)]) == read(pieces(bytes)), "any split gives the same answer")
    }

    static let lines: FuzzTarget = FuzzTarget("lines", seeds: ["\u{FEFF}a\r\n\nb\ré\n\r\nlast"]) { bytes in
        var parser = LineParser()
        var lines: [String] = []
        for piece in pieces(bytes) { try parser.parse(piece, into: &lines) }
        try parser.finish(into: &lines)
        var plain: [[UInt8]] = [[]]
        for index in bytes.indices.dropFirst(bytes.starts(with: [0xEF, 0xBB, 0xBF]) ? 3 : 0) {
            if bytes[index] == .lineFeed, index > 0, bytes[index - 1] == .carriageReturn { continue }
            if [.lineFeed, .carriageReturn].contains(bytes[index]) {
                plain.append([])
            } else {
                plain[plain.count - 1].append(bytes[index])
            }
        }
        try require(
            lines == plain.dropLast(plain.last == [] ? 1 : 0).map { String(utf8: $0) },
            "the lines are those of a plain loop")
    }

    /// The first line is the expression, and the rest is the JSON.
    static let selection: FuzzTarget = FuzzTarget(
        "selection",
        seeds: [
            ".a[-1][\"b c\"] // .a[]\n" + #"{"a": [1e3, {"b\u0020c": "\ud83c\udf0a\n"}]}"#,
            ".\n[true, false, null, -0.5, {}, \"x y\"]",
            "[.[], .a // .b] | @tsv\n" + #"{"a": null, "b": "\t", "a": [2]}"#,
        ]
    ) { bytes in
        func select(_ expression: String, from json: [UInt8]) -> [[UInt8]]? {
            json.withUnsafeBytes { json in
                guard let selection = try? JSONSelection(expression), let root = JSONView(json) else { return nil }
                var results: [[UInt8]] = []
                var scratch: [UInt8] = []
                selection.forEachResult(in: root, scratch: &scratch) { results.append(Array($0)) }
                return results
            }
        }
        let (expression, json) = firstLineAndRest(of: bytes)
        if let row = select("[.]", from: json)?.first {
            let compact = Array(row.dropFirst().dropLast())
            try require(select("[.]", from: compact) == [row], "what is printed is JSON")
            try require(select(expression, from: compact) == select(expression, from: json), "spaces change nothing")
        }
        var quoted: [UInt8] = []
        bytes.withUnsafeBytes { JSONText.appendQuoted($0, to: &quoted) }
        try require(select(".", from: quoted) == [bytes], "quoted text reads back")
    }

    /// The first line is the condition, and the rest is the JSON.
    static let condition: FuzzTarget = FuzzTarget(
        "condition",
        seeds: [
            #".a >= -1e3 and ("é" != .b[0] or .c // .d == null)"# + "\n"
                + #"{"a": 18446744073709551615, "b": ["\u00e9"]}"#
        ]
    ) { bytes in
        let (text, json) = firstLineAndRest(of: bytes)
        try json.withUnsafeBytes { json in
            guard let condition = try? JSONCondition(text), let root = JSONView(json),
                let opposite = try? JSONCondition("(\(text)) <= false")
            else { return }
            try require(condition.matches(root) != opposite.matches(root), "only null and false fail a condition")
        }
    }

    /// Each line is a message of an answer.
    static let assembly: FuzzTarget = FuzzTarget(
        "assembly",
        seeds: [
            #"{"model":"m","choices":[{"index":0,"delta":{"content":"a","tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}}]}}]}"#
                + "\n" + #"{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"completion_tokens":2}}"#,
            #"{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"f"}}"# + "\n"
                + #"{"type":"content_block_delta","index":1,"delta":{"partial_json":"[1]","text":"\ud83c"}}"#,
            #"{"type":"response.output_text.delta","delta":"a"}"# + "\n"
                + #"{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f","args":{}}},{"text":"b"}]}}]}"#,
        ]
    ) { bytes in
        var assembler = AnswerAssembler()
        var shown = ""
        for line in bytes.split(separator: .lineFeed) {
            try line.withUnsafeBytes { if let json = JSONView($0) { shown += try assembler.read(json) } }
        }
        guard let answer = try? assembler.finish(isComplete: true) else { return }
        try require(answer.text == shown, "an answer's text is what was passed on")
    }

    private static let counting: JQProgram? = try? JQProgram("[.. | numbers, (strings | length)] | length")

    /// The bytes as the input of libjq. A program of the fuzzer's would soon be one that never ends.
    static let programs: FuzzTarget = FuzzTarget(
        "programs", seeds: [#"{"a": [9007199254740993, "18446744073709551615", 1.5e300, -0], "b": "\u00e9"}"#]
    ) { bytes in
        try bytes.withUnsafeBytes { bytes in
            guard let json = JSONView(bytes), let results = try? counting?.run(on: json) else { return }
            try require(results.hasTruth, "a count is true")
        }
    }

    /// Two lines, as the positions of a feed.
    static let positions: FuzzTarget = FuzzTarget(
        "positions", seeds: ["2026-02-28T23:59:60.250+01:00\n2026-03-01t00:00:00Z", "1798717694.064\n01798717694064"]
    ) { bytes in
        let (first, rest) = firstLineAndRest(of: bytes)
        let second = String(utf8: rest)
        _ = OrderedPosition(first)?.isTime(now: Date())
        try require(
            !OrderedPosition.isAfter(first, second) || !OrderedPosition.isAfter(second, first),
            "two positions are not each after the other")
    }

    private static func firstLineAndRest(of bytes: [UInt8]) -> (line: String, rest: [UInt8]) {
        let line = bytes.prefix { $0 != .lineFeed }
        return (String(utf8: line), Array(bytes.dropFirst(line.count + 1)))
    }
}
