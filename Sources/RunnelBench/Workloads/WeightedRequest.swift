import RunnelCore
import RunnelQuery

/// One request of a ``Benchmark/mix``.
public struct WeightedRequest: Sendable {
    /// What to send.
    public var request: Request
    /// What the report calls it. Requests with one name share their figures.
    public var name: String
    /// How often it is sent, in proportion to the others. It must not be negative.
    public var weight: Double

    /// Makes one. By default its name is the method, a space and the path.
    public init(_ request: Request, name: String? = nil, weight: Double = 1) {
        self.request = request
        self.name = name ?? request.nameInReports
        self.weight = weight
    }
}

extension Request {
    /// It has no query, which may hold a key.
    var nameInReports: String { "\(method) \(target.path.isEmpty ? "/" : target.path)" }
}

extension Benchmark {
    /// Sets ``mix`` from a file with one JSON object on each line.
    ///
    /// An object has `path`, and may have `name`, `method`, `headers`, `body`, `json` and `weight`. Each request starts
    /// as a copy of ``request``, which must have an absolute URL.
    ///
    /// - Throws: `FileError`, which calls the file `name`, with the number of the first bad line.
    public mutating func readMix(from file: Data, name: String) throws {
        let read = try LoadFile.map(file, name: name) { [request] line in
            try LoadFile.withObject(in: line) { try WeightedRequest(line: $0, basedOn: request) }
        }
        guard read.contains(where: { $0.weight > 0 }) else {
            throw FileError(.unreadable, name, because: "every weight in it is 0")
        }
        mix = read
    }
}

extension WeightedRequest {
    private typealias BadLine = LoadFile.BadLine

    private static let members: Set<String?> = ["path", "name", "method", "headers", "body", "json", "weight"]

    fileprivate init(line: JSONView, basedOn base: Request) throws {
        // A misspelt one would change the load unseen.
        if let other = line.members.first(where: { !Self.members.contains($0.name.string) }) {
            throw BadLine("has the unknown member \(String(excerptOf: other.name.text))")
        }
        guard let path = try Self.string("path", in: line) else { throw BadLine("has no \"path\"") }
        guard let target = base.target.resolving(Array(path.utf8)), target.origin == base.target.origin else {
            throw BadLine("has a path that does not lead to \(base.target.peer)")
        }
        guard let weight = line["weight"].kind == .null ? 1 : line["weight"].number, weight >= 0, weight.isFinite else {
            throw BadLine("has a weight that is not a number from 0 up")
        }
        var request = base
        request.target = target
        request.body = try Self.body(of: line)
        let method = try Self.string("method", in: line).map { HTTPMethod($0.uppercased()) }
        request.method = method ?? (request.body == nil ? .get : .post)
        request.headers = try Self.headers(of: line)
        request.headers.fill(from: base.headers)
        do {
            try request.validate()
        } catch let error as HTTPError {
            throw BadLine(
                "cannot be sent: \(error.reason.prefix(1).lowercased() + error.reason.dropFirst().dropLast())")
        }
        // A whole URL may have a password in it.
        let shown = Target(path).scheme == nil && !path.hasPrefix("//") ? path : target.path
        self.init(request, name: try Self.string("name", in: line) ?? "\(request.method) \(shown)", weight: weight)
    }

    private static func string(_ name: StaticString, in line: JSONView) throws -> String? {
        guard [.null, .string].contains(line[name].kind) else {
            throw BadLine("has a \"\(name)\" that is not a string")
        }
        return line[name].string
    }

    private static func body(of line: JSONView) throws -> RequestBody? {
        let text = try string("body", in: line)
        guard line["json"].kind != .null else { return text.map { .text($0) } }
        guard text == nil else { throw BadLine("has both \"body\" and \"json\"") }
        return .bytes(Data(JSONNode(line["json"]).bytes), type: .json)
    }

    private static func headers(of line: JSONView) throws -> Headers {
        let given = line["headers"]
        guard [.null, .object].contains(given.kind), given.members.allSatisfy({ $0.value.kind == .string }) else {
            throw BadLine("has \"headers\" that are not an object of strings")
        }
        return given.members.reduce(into: Headers()) {
            $0.append(HeaderName($1.name.string ?? ""), $1.value.string ?? "")
        }
    }
}
