/// Where the bytes in a sink came from, which decides what may be joined to them.
struct Provenance: Equatable, Sendable {
    /// What bytes were joined by, where no validator vouched for them.
    enum Joining: String, Codable, Sendable {
        case checksum, overlap
    }

    /// The URL without its query and credentials.
    let source: String
    /// A fingerprint of the URL's query; `nil` if it has none.
    var query: String?
    var version: FileVersion
    var joining: Joining?

    /// Why nothing from `other` can be joined to these bytes; `nil` if something can.
    func reasonNotToResume(from other: DownloadMachine.SourceInfo, _ settings: DownloadMachine.Settings) -> String? {
        guard other.allowsRanges || settings.window != nil else { return "Only a GET can be resumed." }
        if settings.hasChecksum { return nil }
        guard source == other.name else { return "The partial file is from another URL." }
        if joining == .checksum || (joining == .overlap && !settings.resumesByOverlap) {
            return
                "The partial file can be resumed only with the checksum or the overlap check that it was started with."
        }
        guard version.validator != nil || settings.resumesByOverlap else {
            return "The server gives no way to tell whether the file has changed."
        }
        return nil
    }
}

/// What a sink holds.
struct SinkContents: Sendable {
    /// `nil` until a version is known.
    var provenance: Provenance?
    var held: ByteRanges = ByteRanges()

    var isWhole: Bool { provenance?.version.size == held.prefixLength }
}
