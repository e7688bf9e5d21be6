import RunnelCore
import RunnelStreaming

extension FuzzTarget {
    static let events: FuzzTarget = FuzzTarget(
        "events", seeds: ["\u{FEFF}id: 1\r\nevent: e\ndata: a\rdata\nretry: 50\n: note\n\ndata:é\n\nid\n\ndata: cu"]
    ) { bytes in
        func read(_ pieces: [Data]) -> ([ServerSentEvent], String, Duration?, Bool) {
            var (parser, events): (EventParser, [ServerSentEvent]) = (EventParser(maxEventSize: 200), [])
            let isWhole: Bool = (try? (pieces.forEach { try parser.parse($0, into: &events) }, parser.finish())) != nil
            return (events, parser.lastEventID, parser.reconnectionTime, isWhole)
        }
        try require(read([Data(bytes)]) == read(pieces(bytes)), "any split gives the same events")
    }

    static let lines: FuzzTarget = FuzzTarget("lines", seeds: ["\u{FEFF}a\r\n\nb\ré\n\r\nlast"]) { bytes in
        var (parser, lines): (LineParser, [String]) = (LineParser(), [])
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

    /// The first line is the path, and the rest is the JSON.
    static let selection: FuzzTarget = FuzzTarget(
        "selection",
        seeds: [
            ".a[-1][\"b c\"]\n" + #"{"a": [1e3, {"b\u0020c": "\ud83c\udf0a\n"}]}"#,
            ".\n[true, false, null, -0.5, {}, \"x y\"]",
        ]
    ) { bytes in
        func select(_ path: JSONPath?, from json: [UInt8]) -> (JSONPath.Selection?, [UInt8]) {
            var output: [UInt8] = []
            return (json.withUnsafeBytes { path?.select(from: $0, into: &output) }, output)
        }
        let line: [UInt8] = Array(bytes.prefix { $0 != .lineFeed })
        let (json, path): ([UInt8], JSONPath?) = (Array(bytes.dropFirst(line.count + 1)), JSONPath(String(utf8: line)))
        let (found, compact): (JSONPath.Selection?, [UInt8]) = select(JSONPath("."), from: json)
        try require(
            path == nil || (select(path, from: json).0 == .notJSON) == (found == .notJSON),
            "validity does not depend on the path")
        if found == .found, json.first(where: { !$0.isWhitespace }) != UInt8(ascii: "\"") {
            try require(select(JSONPath("."), from: compact) == (.found, compact), "what is printed is JSON")
        }
        var quoted: [UInt8] = []
        JSONText.appendQuoted(bytes, to: &quoted)
        try require(select(JSONPath("."), from: quoted) == (.found, bytes), "quoted text reads back")
    }
}
