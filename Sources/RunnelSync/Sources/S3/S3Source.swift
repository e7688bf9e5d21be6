/// The objects under one prefix of a bucket, on S3 or on a service with its API. It needs the system's libexpat.
public struct S3Source: SyncSource {
    private let bucket: String
    /// It is empty, or ends in a slash.
    private let prefix: String
    private var settings: AWSSettings

    /// Makes a source of `s3://BUCKET[/PREFIX]`, whose prefix is a folder.
    public init(_ address: String, settings: AWSSettings = AWSSettings()) throws {
        let (bucket, rest) = String(address.dropFirst("s3://".count)).cut(at: "/")
        guard address.asciiLowercased.hasPrefix("s3://"), Self.isName(bucket) else {
            throw HTTPError.invalidRequest("\"\(String(excerptOf: address.utf8))\" is not s3://BUCKET[/PREFIX].")
        }
        guard Self.isName(settings.region) else {
            throw HTTPError.invalidRequest(
                "\"\(String(excerptOf: settings.region.utf8))\" is not the name of a region.")
        }
        guard settings.endpoint.map({ Target($0).origin != nil }) != false else {
            throw HTTPError.invalidRequest(
                "The endpoint, as in AWS_ENDPOINT_URL, must be a URL that starts with https:// or http://.")
        }
        self.bucket = bucket
        self.settings = settings
        prefix = "".inFolder(rest ?? "")
    }

    /// The address, with a slash at its end.
    public var name: String { "s3://\(bucket)/\(prefix)" }

    /// It ends in a slash. AWS's certificates do not cover a host whose bucket has a dot.
    var url: String {
        if let endpoint = settings.endpoint { return "\(bucket)/".inFolder(endpoint) }
        let host = "s3.\(settings.region).amazonaws.com\(settings.region.hasPrefix("cn-") ? ".cn" : "")"
        let isLabel = bucket == bucket.asciiLowercased && !bucket.utf8.contains { $0.isOne(of: "._~") }
        return isLabel ? "https://\(bucket).\(host)/" : "https://\(host)/\(bucket)/"
    }

    private var signature: [any Middleware] {
        settings.credentials.map { [.awsSignature($0, region: settings.region)] } ?? []
    }

    /// Lists the objects, in the bucket's own region if the server names another.
    public func list(_ scope: SyncScope, by client: Client) async throws -> SyncListing {
        do {
            return try await list(by: client)
        } catch HTTPError.server(let failure) {
            guard let region = failure.headers["x-amz-bucket-region"], region != settings.region, Self.isName(region)
            else {
                throw HTTPError.server(failure)
            }
            var moved = self
            moved.settings.region = region
            return try await moved.list(by: client)
        }
    }

    private func list(by given: Client) async throws -> SyncListing {
        var client = given
        client.middleware.insert(contentsOf: signature, at: 0)
        let folder = PercentEncoding.encode(prefix.utf8, keeping: \.isUnreserved)
        // XML cannot carry every character that a key may have.
        let first = Endpoint(.get("\(url)?list-type=2&encoding-type=url&prefix=\(folder)")) {
            try S3Page($0, from: $1.target)
        }
        var entries: [SyncEntry] = []
        for try await page in client.pages(from: first, by: .cursor("continuation-token") { $0.nextToken }) {
            entries += page.objects.compactMap(entry)
            try entries.checkLength()
        }
        return SyncListing(entries: entries, middleware: signature + [S3Objects()]) { [url, prefix] entry in
            var request = Request.get(url + PercentEncoding.encode(path: prefix + entry.path))
            request.headers["If-Match"] = entry.version.map { "\"\($0)\"" }
            return request
        }
    }

    /// `nil` for the marker of a folder.
    private func entry(for object: S3Page.Object) -> SyncEntry? {
        guard object.key.utf8.starts(with: prefix.utf8), object.key.utf8.last != UInt8(ascii: "/") else { return nil }
        let tag = S3Objects.bare(object.eTag)
        var entry = SyncEntry(
            path: String(utf8: object.key.utf8.dropFirst(prefix.utf8.count)), size: object.size,
            version: tag.isEmpty ? nil : tag)
        entry.mayBeMD5 = Checksum.md5(tag).isWellFormed
        return entry
    }

    /// Whether it can go into a host's name.
    private static func isName(_ text: String) -> Bool {
        text.utf8.first.map { $0.isLetter || $0.isDigit } == true && text.utf8.allSatisfy(\.isUnreserved)
    }
}
