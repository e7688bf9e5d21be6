import RunnelCore
import RunnelDigest

extension Middleware where Self == BuiltInMiddleware {
    /// Signs each request to its original origin with AWS's Signature Version 4, anew for each try and range.
    ///
    /// A body that is not in memory is left out of the signature, which only S3 allows.
    public static func awsSignature(_ credentials: AWSCredentials, region: String, service: String = "s3") -> Self {
        let signature = SignatureV4(credentials: credentials, region: region, service: service)
        return Self(at: .wire) { request, next in
            try await next(request.isAtOriginalOrigin ? signature.signing(request, at: Date()) : request)
        }
    }
}

/// Signs requests. It does no I/O.
struct SignatureV4: Sendable {
    private static let algorithm: String = "AWS4-HMAC-SHA256"
    /// Besides those of `x-amz-`. A proxy may change others.
    private static let signedNames: Set<String> = ["host", "range", "date", "content-type", "content-md5"]

    let credentials: AWSCredentials
    let region: String
    let service: String

    func signing(_ given: Request, at date: Date) throws -> Request {
        var request = given
        let time = date.formatted(Date.ISO8601FormatStyle(dateSeparator: .omitted, timeSeparator: .omitted))
        let scope = [String(time.prefix(8)), region, service, "aws4_request"]
        let payload = try (request.body.map(\.data) ?? Data()).map(Self.hash) ?? "UNSIGNED-PAYLOAD"
        request.headers["x-amz-date"] = time
        request.headers["x-amz-security-token"] = credentials.sessionToken
        if service == "s3" { request.headers["x-amz-content-sha256"] = payload }

        let fields = Self.signedFields(of: request)
        let names = fields.map(\.name).joined(separator: ";")
        let canonical = [
            request.method.description, path(of: request.target), Self.query(of: request.target),
            fields.map { "\($0.name):\($0.value)\n" }.joined(), names, payload,
        ]
        let text = [
            Self.algorithm, time, scope.joined(separator: "/"),
            try Self.hash(Data(canonical.joined(separator: "\n").utf8)),
        ]
        let signature = try (scope + [text.joined(separator: "\n")]).reduce(Array("AWS4\(credentials.secret)".utf8)) {
            try Digest.authenticate($1, key: $0)
        }
        request.headers[.authorization] =
            "\(Self.algorithm) Credential=\(credentials.keyID)/\(text[2]), SignedHeaders=\(names), Signature=\(signature.hex)"
        return request
    }

    /// Every service but S3 encodes the path as it was sent once more.
    private func path(of target: Target) -> String {
        let sent = target.path.isEmpty ? "/" : target.path
        let bytes = service == "s3" ? PercentEncoding.decode(sent) : Array(sent.utf8)
        return PercentEncoding.encode(path: bytes)
    }

    private static func query(of target: Target) -> String {
        func encode(_ bytes: [UInt8]) -> String { PercentEncoding.encode(bytes, keeping: \.isUnreserved) }
        return target.parameters.map { (encode($0.name), encode($0.value)) }.sorted(by: <).map { "\($0)=\($1)" }.joined(
            separator: "&")
    }

    private static func signedFields(of request: Request) -> [(name: String, value: String)] {
        var values: [String: [String]] = [:]
        for field in request.headers
        where signedNames.contains(field.name.lowercased) || field.name.lowercased.hasPrefix("x-amz-") {
            values[field.name.lowercased, default: []].append(field.value.split(separator: " ").joined(separator: " "))
        }
        // An engine leaves the scheme's own port out of the header.
        let ownPort = request.target.scheme == "https" ? ":443" : ":80"
        let authority = request.target.authority
        values["host"] =
            values["host"] ?? [String(authority.dropLast(authority.hasSuffix(ownPort) ? ownPort.count : 0))]
        return values.map { ($0, $1.joined(separator: ",")) }.sorted { $0.name < $1.name }
    }

    private static func hash(_ data: Data) throws -> String { try Digest.hash(data, by: .sha256).hex }
}
