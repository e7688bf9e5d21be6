/// Holds each reply to the ETag that was listed, and tells a download what that vouches for.
struct S3Objects: Middleware {
    func intercept(_ request: Request, next: Next) async throws -> Response {
        var response = try await next(request)
        guard let listed = request.headers["If-Match"].map(Self.bare) else { return response }
        let sent = response.head.status.isSuccess ? response.head.headers[.eTag].map(Self.bare) : nil
        guard response.head.status != 412, sent ?? listed == listed else {
            response.body.discard()
            throw HTTPError.protocolViolation("The object has changed since it was listed, so another run is needed.")
        }
        guard response.head.status.isSuccess else { return response }
        // The object is its stored bytes, whatever they are labelled as.
        if sent != nil { response.head.headers.remove { $0 == .contentType || $0 == .contentEncoding } }
        if case let hash = Checksum.md5(listed), hash.isWellFormed, !Self.hasOpaqueETag(response.head.headers) {
            response.head.headers[.listedChecksum] = hash.description
        }
        return response
    }

    static func bare(_ eTag: String) -> String { eTag.dropFirst(eTag.hasPrefix("W/") ? 2 : 0).filter { $0 != "\"" } }

    /// Under a key of KMS or of the customer, an ETag only looks like an MD5.
    private static func hasOpaqueETag(_ headers: Headers) -> Bool {
        headers["x-amz-server-side-encryption"]?.hasPrefix("aws:kms") == true
            || headers["x-amz-server-side-encryption-customer-algorithm"] != nil
    }
}
