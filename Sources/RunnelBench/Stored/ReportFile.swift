import RunnelCore
import RunnelQuery

/// The file of one run's report, of any version up to this release's, or of the release before versions.
struct ReportFile {
    private let text: String
    private let name: String

    init(_ data: Data, name: String) throws {
        text = try TextFile.decode(data, name: name)
        self.name = name
        try withJSON { json in
            guard json["version"].number ?? 0 <= Double(ReportRecord.currentVersion) else {
                throw fault("it is from a later release of Runnel")
            }
            guard json["runs"].kind != .array else {
                throw fault("it is a sweep, and not one run; jq '.runs[0]' takes out the first, and so on")
            }
            guard json["completed"].kind == .number, json["latency_ms"].kind == .object else {
                throw fault("it is not a report of runnel bench --format json")
            }
        }
    }

    static func text(of record: some Encodable) -> String {
        let encoder = JSONEncoder()
        encoder.keyEncodingStrategy = .convertToSnakeCase
        encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
        // Only a number that is not finite could fail, and a report has none.
        return String(utf8: (try? encoder.encode(record)) ?? Data())
    }

    /// Lends the JSON.
    func withJSON<Result>(_ body: (JSONView) throws -> Result) rethrows -> Result {
        try text.withBytes { try body(JSONView(UnsafeRawBufferPointer($0)) ?? .null) }
    }

    func decode<Result>(_ convert: (ReportRecord) throws -> Result) throws -> Result {
        guard withJSON({ $0["version"].kind != .null }) else {
            throw fault("it is from an earlier release, and lacks the histograms that a merge needs")
        }
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        do {
            return try convert(decoder.decodeUntrusted(ReportRecord.self, from: Data(text.utf8)))
        } catch {
            let path = Self.path(of: error).map { $0.flatMap { $0.isUppercase ? "_" + $0.lowercased() : "\($0)" } }
            let key = String(excerptOf: String(path.joined(separator: ".")).utf8)
            throw fault(path.isEmpty ? "a number in it is not valid" : "its .\(key) is missing or not valid")
        }
    }

    private func fault(_ reason: String) -> FileError { FileError(.unreadable, name, because: reason) }

    private static func path(of error: any Error) -> [String] {
        switch error {
        case let invalid as InvalidValue:
            invalid.path
        case DecodingError.keyNotFound(let key, let context):
            (context.codingPath + [key]).map(\.stringValue)
        case DecodingError.typeMismatch(_, let context), DecodingError.valueNotFound(_, let context),
            DecodingError.dataCorrupted(let context):
            context.codingPath.map(\.stringValue)
        default:
            []
        }
    }
}
