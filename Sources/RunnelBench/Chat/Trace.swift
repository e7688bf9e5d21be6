import RunnelCore
import RunnelQuery

/// The recorded requests of a server in Mooncake's format, in the order of their times.
struct Trace: Sendable {
    /// One request. It has no text.
    struct Entry {
        let milliseconds: Double
        let inputLength: Int
        let outputLength: Int
        /// One for each block from the prompt's start, as it was written.
        let blockIDs: [String]
    }

    static let blockTokens: Int = 512
    /// In milliseconds.
    private static let longestSpan: Double = 366 * 86_400_000

    /// In seconds from the first request.
    let times: [Double]
    let meanInputLength: Int

    private let store: RecordStore
    /// The record of each time.
    private let order: [Int]

    init(_ file: File) throws {
        var store = RecordStore()
        var stamps: [Double] = []
        var total = 0
        try LoadFile.forEachRecord(in: file, allowsArray: false) { line in
            let entry = try LoadFile.withObject(in: line, Entry.init)
            guard entry.milliseconds >= stamps.first ?? -.infinity else {
                throw LoadFile.BadLine("has a \"timestamp\" before that of the first line")
            }
            guard entry.milliseconds - (stamps.first ?? entry.milliseconds) < Self.longestSpan else {
                throw LoadFile.BadLine("has a \"timestamp\" more than a year after that of the first line")
            }
            stamps.append(entry.milliseconds)
            total += entry.inputLength
            try store.append(line.utf8)
        }
        self.store = store
        order = stamps.indices.sorted { stamps[$0] < stamps[$1] }
        times = order.map { (stamps[$0] - stamps[0]) / 1000 }
        meanInputLength = max(1, total / stamps.count)
    }

    /// It blocks.
    func entry(_ index: Int) throws -> Entry { try LoadFile.withObject(in: store.record(order[index]), Entry.init) }
}

extension Trace.Entry {
    fileprivate init(_ line: JSONView) throws {
        func length(_ name: StaticString) throws -> Int {
            guard let count = line[name].number.flatMap(Int.init(exactly:)), 0...PromptText.lengthLimit ~= count else {
                throw LoadFile.BadLine("has no \"\(name)\" that is a whole number from 0 to \(PromptText.lengthLimit)")
            }
            return count
        }
        guard let milliseconds = line["timestamp"].number, milliseconds.isFinite else {
            throw LoadFile.BadLine("has no \"timestamp\" that is a number")
        }
        let ids = line["hash_ids"].elements.map(\.scalarText)
        guard [.null, .array].contains(line["hash_ids"].kind), !ids.contains(nil) else {
            throw LoadFile.BadLine("has \"hash_ids\" that are not a list of IDs")
        }
        self.init(
            milliseconds: milliseconds, inputLength: try length("input_length"),
            outputLength: try length("output_length"), blockIDs: ids.compactMap { $0 })
    }
}
