/// One reply to `ListObjectsV2`.
struct S3Page: Sendable {
    struct Object {
        var key: String = ""
        var eTag: String = ""
        var size: Int64?
    }

    private(set) var objects: [Object] = []
    /// `nil` on the last page.
    private(set) var nextToken: String?

    init(_ xml: Data, from url: Target) throws {
        var objects: [Object] = []
        var object = Object()
        var fields: [String: String] = [:]
        let isWellFormed = try XMLReader.read(xml) { path, text in
            guard path.first == "ListBucketResult" else { return }
            switch (path.count, path.dropFirst().first, path.last) {
            case (3, "Contents", "Key"): object.key = text
            case (3, "Contents", "ETag"): object.eTag = text
            case (3, "Contents", "Size"): object.size = text.trimmed.decimal
            case (2, "Contents", _):
                objects.append(object)
                object = Object()
            case (2, let name?, _): fields[name] = text.trimmed
            default: break
            }
        }
        // Only this says that nothing is missing.
        let isLast = fields["IsTruncated"] == "false"
        nextToken = isLast ? nil : fields["NextContinuationToken"]
        guard isWellFormed, isLast || nextToken?.isEmpty == false,
            objects.allSatisfy({ !$0.key.isEmpty && $0.size != nil })
        else {
            throw HTTPError.protocolViolation("The reply from \(url.peer) is not a whole list of a bucket's objects.")
        }
        for index in objects.indices where fields["EncodingType"] == "url" {
            objects[index].key = String(utf8: PercentEncoding.decodeFormValue(objects[index].key))
        }
        self.objects = objects
    }
}
