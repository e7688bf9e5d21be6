import RunnelDigest
import RunnelKit
import RunnelTesting
import TestSupport

/// A loopback imitation of one kind of source, whose files a test may change.
final class Remote: Sendable {
    enum Kind: CaseIterable {
        case hub, bucket, index, checksums
    }

    struct State {
        var files: [String: Data]
        /// The paths whose bytes have been asked for.
        var transfers: [String] = []
        /// Changes the reply for a file.
        var trouble: @Sendable (_ path: String, RecordedRequest, Reply) -> Reply = { $2 }
        /// Takes the place of the listing's last page.
        var lastPage: Reply?
        var token: String?
        fileprivate var commits: [String: [String: Data]] = [:]
    }

    private static let pageSize: Int = 2

    let kind: Kind
    let state: Locked<State>
    let server: LoopbackServer
    /// Where the Hub sends requests for files of more than 1,000 bytes.
    let cdn: LoopbackServer

    init(_ kind: Kind, _ files: [String: Data]) throws {
        let state = Locked(State(files: files))
        let cdn = try Self.serve { request in
            let (commit, path) = String(Self.decoded(request.path).dropFirst()).cut(at: "/")
            return try state.withLock {
                try $0.reply(with: $0.commits[commit]?[path ?? ""], at: path ?? "", to: request)
            }
        }
        self.kind = kind
        self.state = state
        self.cdn = cdn
        server = try Self.serve { request in
            try state.withLock { state in
                switch kind {
                case .hub: try Self.hub(request, &state, cdn: cdn.url("/"))
                case .bucket: try Self.bucket(request, &state)
                case .index, .checksums: try Self.site(request, &state)
                }
            }
        }
    }

    var files: [String: Data] {
        get { state.withLock { $0.files } }
        set { state.withLock { $0.files = newValue } }
    }

    var address: String {
        switch kind {
        case .hub: "hf://tides/model"
        case .bucket: "s3://tides/2026"
        case .index: server.url("/pub/")
        case .checksums: server.url("/pub/SHA256SUMS")
        }
    }

    /// For a shell line, so that no default endpoint is ever used.
    var variables: String { "HF_ENDPOINT=\(server.url("")) AWS_ENDPOINT_URL=\(server.url(""))" }

    func source() throws -> any SyncSource {
        switch kind {
        case .hub: try HubSource(address, endpoint: server.url(""))
        case .bucket: try S3Source(address, settings: AWSSettings(endpoint: server.url("")))
        case .index, .checksums: WebSource(.get(address))
        }
    }

    func takeTransfers() -> Set<String> {
        state.withLock { state in
            defer { state.transfers = [] }
            return Set(state.transfers)
        }
    }

    static func hex(_ data: Data, _ algorithm: Digest.Algorithm) throws -> String {
        try Digest.hash(data, by: algorithm).hex
    }

    private static func serve(_ reply: @escaping @Sendable (RecordedRequest) throws -> Reply) throws -> LoopbackServer {
        try LoopbackServer { (try? reply($0)) ?? .text(status: 500) }
    }

    private static func decoded(_ text: String) -> String { String(utf8: PercentEncoding.decode(text)) }

    private static func parameter(_ name: String, of request: RecordedRequest) -> String? {
        Target(request.target).parameters.first { $0.name == Array(name.utf8) }.map { String(utf8: $0.value) }
    }

    private static func hub(_ request: RecordedRequest, _ state: inout State, cdn: String) throws -> Reply {
        struct Item: Encodable {
            var type: String = "file"
            let path: String
            let oid: String
            let size: Int
            let lfs: Large?
        }
        struct Large: Encodable {
            let oid: String
            let size: Int
            var pointerSize: Int = 130
        }
        func item(_ path: String, _ data: Data) throws -> Item {
            let large = data.count > 1000 ? Large(oid: try hex(data, .sha256), size: data.count) : nil
            let blob = large.map { Data($0.oid) } ?? data
            return Item(
                path: path, oid: try hex(Data("blob \(blob.count)\0") + blob, .sha1), size: data.count, lfs: large)
        }
        guard state.token.map({ request.headers[.authorization] == "Bearer \($0)" }) != false else {
            return .json(["error": "This model is gated."], status: 401)
        }
        let parts = decoded(request.path).pieces(between: "/").drop { !["revision", "tree", "resolve"].contains($0) }
        let head = try hex(
            Data(state.files.sorted { $0.key < $1.key }.map { "\($0.key)\(crc32(of: $0.value))" }.joined()), .sha1)
        state.commits[head] = state.files
        let commit = parts.dropFirst().first.flatMap { $0 == "main" ? nil : $0 } ?? head
        guard let files = state.commits[commit] else { return .json(["error": "Revision not found"], status: 404) }
        let path = parts.dropFirst(2).joined(separator: "/")
        switch parts.first {
        case "tree":
            let items = try files.sorted { $0.key < $1.key }.filter { $0.key.hasPrefix("".inFolder(path)) }.map(item)
            let start = parameter("cursor", of: request).flatMap { Int($0) } ?? 0
            let page = try JSONEncoder().encode(Array(items.dropFirst(start).prefix(pageSize)))
            guard start + pageSize < items.count else { return state.lastPage ?? .data(page) }
            let next = "http://\(request.headers[.host] ?? "")\(request.path)?recursive=true&cursor=\(start + pageSize)"
            return .data(page, headers: ["Link": "<\(next)>; rel=\"next\""])
        case "resolve":
            guard let data = files[path], let large = try item(path, data).lfs else {
                return try state.reply(with: files[path], at: path, to: request, headers: ["X-Repo-Commit": commit])
            }
            let link = cdn + commit + "/" + PercentEncoding.encode(path: path) + "?Signature=\(request.index)"
            return .text(
                status: 302,
                headers: [
                    .location: link, "X-Repo-Commit": commit, "X-Linked-ETag": "\"\(large.oid)\"",
                    "X-Linked-Size": "\(large.size)",
                ])
        default:
            return .json(["id": "tides/model", "sha": commit])
        }
    }

    private static func bucket(_ request: RecordedRequest, _ state: inout State) throws -> Reply {
        guard let prefix = parameter("prefix", of: request) else {
            let path = String(decoded(request.path).dropFirst("/tides/2026/".count))
            return try state.reply(with: state.files[path], at: path, to: request)
        }
        let objects = [(key: "", value: Data())] + state.files.sorted { $0.key < $1.key }
        let start = parameter("continuation-token", of: request).flatMap { Int($0.dropFirst(3)) } ?? 0
        let contents = try objects.dropFirst(start).prefix(pageSize).map { path, data in
            let key = String(utf8: PercentEncoding.encodeFormValue((prefix + path).utf8))
            return
                "<Contents><Key>\(key)</Key><ETag>&quot;\(try hex(data, .md5))&quot;</ETag><Size>\(data.count)</Size></Contents>"
        }
        let isLast = start + pageSize >= objects.count
        if isLast, let page = state.lastPage { return page }
        let more =
            "<IsTruncated>\(!isLast)</IsTruncated><NextContinuationToken>/+=\(start + pageSize)</NextContinuationToken>"
        return .text("<ListBucketResult><EncodingType>url</EncodingType>\(more)\(contents.joined())</ListBucketResult>")
    }

    private static func site(_ request: RecordedRequest, _ state: inout State) throws -> Reply {
        let path = String(decoded(request.path).dropFirst("/pub/".count))
        guard path != "SHA256SUMS" else {
            return try state.lastPage ?? .text(state.files.map { "\(try hex($1, .sha256))  \($0)\n" }.joined())
        }
        guard path.lastComponent.isEmpty else { return try state.reply(with: state.files[path], at: path, to: request) }
        if !path.isEmpty, let page = state.lastPage { return page }
        let names = state.files.keys.filter { $0.hasPrefix(path) }.map { String($0.dropFirst(path.count)).cut(at: "/") }
        let links = Set(names.map { $0.before + ($0.after == nil ? "" : "/") }).map {
            "<a href=\"\(PercentEncoding.encode(path: $0))\">a file</a>"
        }
        return .text(
            "<html><title>Index of /pub/</title><a href=\"../\">up</a>\(links.joined())</html>",
            headers: [.contentType: "text/html"])
    }
}

extension Remote.State {
    fileprivate mutating func reply(
        with data: Data?, at path: String, to request: RecordedRequest, headers: Headers = [:]
    ) throws -> Reply {
        guard let data else { return .text(status: 404) }
        let eTag = "\"\(try Remote.hex(data, .md5))\""
        guard request.headers["If-None-Match"] != eTag else { return .text(status: 304) }
        if request.method == .get { transfers.append(path) }
        return trouble(path, request, .file(data, for: request, eTag: eTag, headers: headers))
    }
}
