import RunnelCore

/// A parser, what must hold of it for any bytes, and some bytes to start from.
struct FuzzTarget: Sendable, CustomStringConvertible {
    struct Broken: Error { let rule: String }

    static let all: [FuzzTarget] = [
        .events, .answers, .lines, .selection, .condition, .frames, .head, .bodies, .disposition, .cookies, .state,
        .lists, .trees, .offers, .replies, .streams, .listings, .texts, .assembly, .programs, .positions, .records,
        .prompts, .loads, .marks, .reports,
    ]

    let description: String
    let seeds: [[UInt8]]
    /// Throws when a rule is broken. A parser's own refusal is no fault.
    let check: @Sendable ([UInt8]) async throws -> Void

    init(
        _ name: String, seeds: [String], binary: [[UInt8]] = [],
        check: @escaping @Sendable ([UInt8]) async throws -> Void
    ) {
        description = name
        self.seeds = seeds.map { Array($0.utf8) } + binary
        self.check = check
    }

    static func require(_ holds: Bool, _ rule: String) throws {
        if !holds { throw Broken(rule: rule) }
    }

    /// The bytes in pieces of one to eight, whose sizes the bytes themselves decide.
    static func pieces(_ bytes: [UInt8]) -> [Data] {
        var rest = bytes[...]
        var pieces: [Data] = []
        while let first = rest.first {
            let size = (Int(first) + rest.count) % 8 + 1
            pieces.append(Data(rest.prefix(size)))
            rest = rest.dropFirst(size)
        }
        return pieces
    }

    /// Runs `work` with a file that holds `bytes`, and that goes afterwards.
    static func withFile(_ bytes: [UInt8], _ work: (_ path: String) async throws -> Void) async throws {
        let path = File.temporaryPath()
        defer { try? FileManager.default.removeItem(atPath: path) }
        try File(path, .create).write(bytes)
        try await work(path)
    }
}
