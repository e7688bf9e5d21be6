import RunnelCore
import RunnelQuery

/// A value in a report's file, which may hold anything. It borrows the file's bytes.
struct StoredReport {
    /// Far more than any run counts, and little enough to add up.
    static let countLimit: Int = 1 << 50

    let json: JSONView
    private let fileName: String
    private var key: String = ""

    /// Gives `body` the report of one run, of this version or of the release before versions.
    static func read<Result>(_ data: Data, name: String, _ body: (StoredReport) throws -> Result) throws -> Result {
        try TextFile.decode(data, name: name).withBytes { bytes in
            let stored = StoredReport(json: JSONView(UnsafeRawBufferPointer(bytes)) ?? .null, fileName: name)
            guard stored.json["version"].number ?? 0 <= Double(BenchmarkReport.formatVersion) else {
                throw stored.fault("it is from a later release of Runnel")
            }
            guard stored.json["runs"].kind != .array else {
                throw stored.fault("it is a sweep, and not one run; jq '.runs[0]' takes out the first")
            }
            guard stored.json["completed"].kind == .number, stored.json["latency_ms"].kind == .object else {
                throw stored.fault("it is not a report of runnel bench --format json")
            }
            return try body(stored)
        }
    }

    subscript(name: StaticString) -> StoredReport { child(json[name], key: "\(key).\(name)") }

    var elements: [StoredReport] { json.elements.map { child($0, key: key) } }

    var members: [(name: String, value: StoredReport)] {
        json.members.map { ($0.name.string ?? "", child($0.value, key: key)) }
    }

    var invalid: FileError { fault("its \(key) is missing or not valid") }

    func fault(_ reason: String) -> FileError { FileError(.unreadable, fileName, because: reason) }

    func number() throws -> Double {
        guard let number = json.number, number >= 0, number.isFinite else { throw invalid }
        return number
    }

    func count() throws -> Int {
        guard let count = Int(exactly: try number()), count <= Self.countLimit else { throw invalid }
        return count
    }

    func countOrNull() throws -> Int? { json.kind == .null ? nil : try count() }

    func nanoseconds() throws -> Duration {
        guard let count = Int64(exactly: try number()) else { throw invalid }
        return Duration.nanoseconds(count).clamped
    }

    private func child(_ value: JSONView, key: String) -> StoredReport {
        StoredReport(json: value, fileName: fileName, key: key)
    }
}
