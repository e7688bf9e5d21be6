/// A repository on the Hugging Face Hub, or a folder of one.
public struct HubSource: SyncSource {
    private struct Revision: Decodable {
        let sha: String
    }

    private struct Item: Decodable {
        struct Large: Decodable {
            let oid: String?
        }

        let type: String
        let path: String
        let oid: String
        let size: Int64?
        let lfs: Large?
    }

    /// The Hub's URL.
    public var endpoint: String

    private let token: String?
    /// `models`, `datasets` or `spaces`.
    private let kind: String
    private let repository: String
    private let revision: String
    /// It is empty, or ends in a slash.
    private let folder: String

    /// Makes a source.
    ///
    /// - Parameters:
    ///   - address: `hf://[datasets/]OWNER/REPO[@REVISION][/FOLDER]`.
    ///   - token: An access token.
    ///   - endpoint: The Hub's URL.
    public init(_ address: String, token: String? = nil, endpoint: String = "https://huggingface.co") throws {
        var parts = String(address.dropFirst("hf://".count)).pieces(between: "/").filter { !$0.isEmpty }[...]
        kind = ["models", "datasets", "spaces"].contains(parts.first) ? parts.removeFirst() : "models"
        guard address.asciiLowercased.hasPrefix("hf://"), let owner = parts.popFirst(),
            let (name, given) = parts.popFirst()?.cut(at: "@"),
            [owner, name].allSatisfy({ $0.utf8.allSatisfy(\.isUnreserved) && !$0.allSatisfy { $0 == "." } }),
            given != ""
        else {
            throw HTTPError.invalidRequest(
                "\"\(String(excerptOf: address.utf8))\" is not hf://OWNER/REPO[@REVISION][/FOLDER].")
        }
        var revision = given ?? "main"
        // These two have slashes that need no escape.
        if revision == "refs", parts.count >= 2, ["pr", "convert"].contains(parts.first) {
            revision += "/\(parts.removeFirst())/\(parts.removeFirst())"
        }
        self.revision = String(utf8: PercentEncoding.decode(revision))
        self.token = token
        self.endpoint = endpoint
        repository = "\(owner)/\(name)"
        folder = parts.map { $0 + "/" }.joined()
    }

    /// Makes a source with `HF_ENDPOINT`, and with `HF_TOKEN` or else the token that `hf auth login` has saved.
    public init(_ address: String, environment: [String: String]) throws {
        let variables = environment.filter { !$0.value.isEmpty }
        let cache = variables["XDG_CACHE_HOME"] ?? variables["HOME"].map { $0 + "/.cache" }
        let path =
            variables["HF_TOKEN_PATH"]
            ?? (variables["HF_HOME"] ?? cache.map { $0 + "/huggingface" }).map { $0 + "/token" }
        var token = variables["HF_TOKEN"] ?? variables["HUGGING_FACE_HUB_TOKEN"]
        if token == nil, let path, FileStatus(path: path) != nil {
            token = try TextFile.lines(of: File(path, .read)).joined()
        }
        try self.init(address, token: token.map(\.trimmed).flatMap { $0.isEmpty ? nil : $0 })
        endpoint = variables["HF_ENDPOINT"] ?? endpoint
    }

    /// The address without its revision.
    public var name: String { "hf://\(repositoryPath)/\(folder)" }

    private var repositoryPath: String { kind == "models" ? repository : "\(kind)/\(repository)" }

    /// Lists the one commit that the revision names now, so that a push meanwhile changes nothing.
    public func list(_ scope: SyncScope, by client: Client) async throws -> SyncListing {
        try Target(endpoint).validate()
        let headers: Headers =
            token.flatMap { client.headers[.authorization] == nil ? [.authorization: "Bearer \($0)"] : nil } ?? [:]
        let api = "api/\(kind)/\(repository)".inFolder(endpoint)
        // Without `expand`, the reply names every file.
        let resolving = Request.get("\(api)/revision/\(component: revision)?expand=sha", headers: headers)
        let commit = try await client.send(Endpoint<Revision>(resolving, coding: .standard)).sha
        let place = folder.isEmpty ? "" : "/\(component: String(folder.dropLast()))"
        let tree = Request.get("\(api)/tree/\(component: commit)\(place)?recursive=true", headers: headers)
        var entries: [SyncEntry] = []
        for try await page in client.pages(from: Endpoint<[Item]>(tree, coding: .standard), by: .link) {
            entries += try page.filter { $0.type == "file" }.map(entry)
            try entries.checkLength()
        }
        let files = "\(repositoryPath)/resolve/\(component: commit)/".inFolder(endpoint)
        return SyncListing(entries: entries) { [folder] in
            .get(files + PercentEncoding.encode(path: folder + $0.path), headers: headers)
        }
    }

    private func entry(for item: Item) throws -> SyncEntry {
        guard item.path.utf8.starts(with: folder.utf8), let size = item.size, size >= 0 else {
            throw SyncError(
                .badListing,
                "The Hub has listed \"\(String(excerptOf: item.path.utf8))\" without a size, or outside the folder.")
        }
        // Of a file in LFS, Git has only a pointer. A gated repository hides the hash from those who may not fetch it.
        let checksum: Checksum = item.lfs.map { .sha256($0.oid ?? "") } ?? .gitBlob(item.oid, size: size)
        return SyncEntry(
            path: String(utf8: item.path.utf8.dropFirst(folder.utf8.count)), size: size,
            version: checksum.isWellFormed ? nil : item.oid, checksum: checksum.isWellFormed ? checksum : nil)
    }
}
