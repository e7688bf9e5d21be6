import RunnelCore

/// What a server has said about one version of a file.
struct FileVersion: Codable, Equatable, Sendable {
    var size: Int64?
    var eTag: String?
    var lastModified: String?
    /// Whether `lastModified` was old enough that a second change within its second is ruled out.
    var hasSettledDate: Bool = false
    var encoding: String?
    /// The hash that the server offered, as `sha256:HEX`, and the header that it came in.
    var digest: String?
    var digestHeader: String?
    /// The CRC-32 of the last path component of the URL that answered. A date says nothing of another file's.
    var place: UInt32?
    /// The CRC-32 of the whole path of the URL that answered. Two files may well share an ETag.
    var path: UInt32?

    /// What goes in `If-Range`, which takes no weak ETag (RFC 9110, section 13.1.5).
    var validator: String? { strongETag ?? (hasSettledDate ? lastModified : nil) }

    var coding: ContentCoding {
        ContentCoding((encoding ?? "").pieces(between: ",").map(\.trimmed).filter { !$0.isEmpty })
    }

    var modificationDate: Date? { lastModified.flatMap(HTTPDate.parse) }

    /// Whether the file may have changed again within the second of its date, and so have kept its ETag too.
    var hasFreshDate: Bool { lastModified != nil && !hasSettledDate }

    /// The ETag, or else the date and the size.
    var tag: String? { eTag ?? lastModified.map { date in size.map { "\(date), \($0) bytes" } ?? date } }

    var offeredHash: ExpectedHash? {
        // Journals that name no header are from a release that read only this one.
        digest.flatMap { try? Checksum($0) }.map { ExpectedHash(checksum: $0, header: digestHeader ?? "Repr-Digest") }
    }

    private var strongETag: String? { eTag.flatMap { $0.lowercased().hasPrefix("w/") ? nil : $0 } }

    /// Whether a validator that both have differs.
    func isContradicted(by other: FileVersion) -> Bool {
        let haveOneAlgorithm = digest?.cut(at: ":").before == other.digest?.cut(at: ":").before
        return Self.differ(eTag, other.eTag) || Self.differ(modificationDate, other.modificationDate)
            || (haveOneAlgorithm && digest != other.digest)
    }

    /// Whether `other` came from another path, as when a redirect has been pointed at a new release.
    func hasMoved(to other: FileVersion) -> Bool { Self.differ(path, other.path) }

    /// Why `other` cannot be taken for this version; `nil` if it can. Servers may ignore `If-Range`, so the reply
    /// itself must show a validator.
    func mismatch(with other: FileVersion) -> String? {
        if isContradicted(by: other) || Self.differ(size, other.size) || Self.differ(encoding, other.encoding) {
            return "The file has changed on the server."
        }
        let isConfirmed =
            strongETag != nil
            ? other.eTag != nil : hasSettledDate && other.modificationDate != nil && !Self.differ(place, other.place)
        return isConfirmed ? nil : "The server did not confirm that the file is unchanged."
    }

    private static func differ<Value: Equatable>(_ left: Value?, _ right: Value?) -> Bool {
        left != nil && right != nil && left != right
    }
}

extension FileVersion {
    init(_ head: ResponseHead, size: Int64?) {
        self.init(size: size)
        let offered = ExpectedHash(offeredBy: head)
        digest = offered?.checksum.description
        digestHeader = offered?.header
        path = crc32(of: Data(head.target.path.utf8))
        place = crc32(of: Data(head.target.path.lastComponent.utf8))
        eTag = head.headers.values(for: .eTag).first { !$0.isEmpty }
        lastModified = head.headers.values(for: .lastModified).first
        if let modificationDate, let date = head.date { hasSettledDate = date.timeIntervalSince(modificationDate) > 1 }
        encoding = head.headers.contentCoding.names.joined(separator: ", ")
    }
}

extension ResponseHead {
    /// What names the version of the whole file that this head describes.
    package var versionTag: String? { FileVersion(self, size: headers.contentLength).tag }
}
