import RunnelCore

/// The records of a file, kept out of memory, and read again in any order.
struct RecordStore: Sendable {
    private var spool = Spool()
    /// Where each record ends.
    private var ends: [Int64] = []

    var count: Int { ends.count }

    mutating func append(_ record: some Collection<UInt8>) throws {
        try spool.append(Data(record))
        ends.append((ends.last ?? 0) + Int64(record.count))
    }

    /// It blocks.
    func record(_ index: Int) throws -> String {
        String(utf8: try spool.read((index == 0 ? 0 : ends[index - 1])..<ends[index]))
    }

    /// Runs `read` on the file at `path`, away from the tasks' threads.
    static func reading<Value: Sendable>(_ path: String, _ read: @escaping @Sendable (File) throws -> Value)
        async throws -> Value
    {
        let file = path == "-" ? .standardInput : try await File.opening(path, .read)
        return try await Blocking.runAbandoningIfCancelled { try read(file) }
    }
}
