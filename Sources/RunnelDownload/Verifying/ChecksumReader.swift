import RunnelCore
import RunnelDigest

/// Reads the entries of a checksum file one at a time, in the forms that projects publish.
struct ChecksumReader: Sendable {
    struct Entry {
        let line: Int
        /// With slashes between its folders; `nil` for the hash of standard input, or one that stands alone.
        let path: String?
        /// `nil` for an algorithm that Runnel lacks.
        let checksum: Checksum?
    }

    /// The starts of the names of algorithms that lists often give beside the usual ones.
    private static let otherAlgorithms: [String] = [
        "sha224", "sha384", "sha2-224", "sha2-384", "sha3-", "blake", "rmd160",
    ]
    /// The number of hex digits of SHA-224 and SHA-384.
    private static let otherLengths: [Int] = [56, 96]
    private static let releaseSections: [String] = ["sha256:", "checksums-sha256:"]

    let name: String

    private var lines: TextEntries
    private let isDebianRelease: Bool
    /// Only the list's name tells BLAKE2b from SHA-512, which is as long.
    private let isBLAKE2b: Bool

    /// `name` is the list's path or URL.
    init(_ data: Data, name: String) throws {
        self.name = name
        let fileName = name.cut(at: "?").before.lastComponent.lowercased()
        isBLAKE2b = fileName.hasPrefix("b2sum") || fileName.hasSuffix(".b2")

        lines = try TextEntries(data, name: name)
        var rest = lines
        while let line = rest.next(), !Self.isReleaseSection(line.text) {}
        isDebianRelease = rest.upcoming.flatMap(Self.releaseEntry) != nil
        if isDebianRelease { lines = rest }
    }

    /// Throws for a line that is in none of the forms.
    mutating func next() throws -> Entry? {
        if !isDebianRelease { try skipArmor() }
        guard let line = lines.next(), line.isIndented || !isDebianRelease else { return nil }
        let entry = isDebianRelease ? Self.releaseEntry(line) : entry(startingAt: line)
        guard let entry, entry.checksum?.isWellFormed != false else {
            let remark = line.text.hasPrefix("<") ? ", but part of a web page" : ""
            throw FileError(
                .unreadable, name, because: "line \(line.number) is not a checksum and a file name\(remark)")
        }
        return entry
    }

    /// Skips what PGP puts around each signed block. A signature is not checked.
    private mutating func skipArmor() throws {
        while let line = lines.upcoming, line.text.hasPrefix("-----BEGIN PGP SIGN") {
            _ = lines.next()
            guard line.text == "-----BEGIN PGP SIGNATURE-----" else {
                while lines.upcoming?.text.hasPrefix("Hash:") == true { _ = lines.next() }
                continue
            }
            while let next = lines.next(), next.text != "-----END PGP SIGNATURE-----" {
                guard next.text.hasPrefix("-----BEGIN") else { continue }
                throw FileError(.unreadable, name, because: "the signature at line \(line.number) has no end")
            }
        }
    }

    private mutating func entry(startingAt line: TextEntries.Entry) -> Entry? {
        gnuEntry(line) ?? bsdEntry(line) ?? loneEntry(line) ?? certutilEntry(line) ?? gpgEntry(line)
    }

    // MARK: The forms

    /// `HEX  name` or `HEX *name`.
    private func gnuEntry(_ line: TextEntries.Entry) -> Entry? {
        let bytes = Array(line.text.utf8).dropFirst(line.hasEscapes ? 1 : 0)
        let hex = bytes.prefix { $0.hexValue != nil }
        guard bytes.dropFirst(hex.count).first?.isBlank == true, hex.count >= 32 else { return nil }
        let rest = bytes[hex.endIndex...].trimmed
        let path = rest.dropFirst(rest.first == UInt8(ascii: "*") ? 1 : 0)
        guard !path.isEmpty else { return nil }
        return entry(line, path: Self.path(path, hasEscapes: line.hasEscapes), algorithm: nil, hex: String(utf8: hex))
    }

    /// `SHA256 (name) = HEX`, with or without the spaces.
    private func bsdEntry(_ line: TextEntries.Entry) -> Entry? {
        let bytes = Array(line.text.utf8).dropFirst(line.hasEscapes ? 1 : 0)
        let algorithm = bytes.prefix { !$0.isBlank && $0 != UInt8(ascii: "(") }
        let rest = bytes[algorithm.endIndex...].trimmed
        guard rest.first == UInt8(ascii: "("), let close = rest.lastIndex(of: UInt8(ascii: ")")),
            let hex = String(utf8: rest[close...]).cut(at: "=").after
        else { return nil }
        let path = Self.path(rest[..<close].dropFirst(), hasEscapes: line.hasEscapes)
        // Before version 3, OpenSSL names no algorithm for standard input.
        let name = algorithm.isEmpty ? nil : String(utf8: algorithm)
        return entry(line, path: path == "stdin" ? nil : path, algorithm: name, hex: hex.trimmed)
    }

    /// `HEX` or `sha256:HEX`, with no name.
    private func loneEntry(_ line: TextEntries.Entry) -> Entry? {
        guard let checksum = try? Checksum(line.text) else { return nil }
        let isBare = checksum.hex.utf8.count == line.text.utf8.count
        return isBare
            ? entry(line, path: nil, algorithm: nil, hex: line.text)
            : Entry(line: line.number, path: nil, checksum: checksum)
    }

    /// Windows prints `SHA256 hash of name:`, the hash, and a line that says it has finished.
    private mutating func certutilEntry(_ line: TextEntries.Entry) -> Entry? {
        let (algorithm, rest) = line.text.cut(at: " ")
        guard let rest, rest.hasPrefix("hash of "), rest.hasSuffix(":"), let digits = lines.upcoming?.text,
            let hex = Self.joinedHex(digits)
        else { return nil }
        _ = lines.next()
        if lines.upcoming?.text.lowercased().hasPrefix("certutil:") == true { _ = lines.next() }
        // Older versions space the digits, and say "hash of file name:".
        let lead = hex != digits && rest.hasPrefix("hash of file ") ? "hash of file " : "hash of "
        let path = Self.path(Array(rest.utf8).dropFirst(lead.utf8.count).dropLast(), hasEscapes: false)
        return entry(line, path: path, algorithm: algorithm, hex: hex)
    }

    /// `gpg --print-md` prints `name: HE X`, wrapped onto indented lines, and `--print-mds` puts `SHA256 =` between.
    private mutating func gpgEntry(_ line: TextEntries.Entry) -> Entry? {
        let bytes = Array(line.text.utf8)
        let colon = bytes.lastIndex(of: UInt8(ascii: ":"))
        var rest = String(utf8: bytes[(colon.map { $0 + 1 } ?? 0)...])
        // After a long name, all the rest is on the next line.
        if rest.isEmpty, let next = lines.next() { rest = next.text }
        let (before, after) = rest.cut(at: "=")
        guard var hex = Self.joinedHex(after ?? before) else { return nil }
        while let more = lines.upcoming.flatMap(Self.gpgContinuation) {
            hex += more
            _ = lines.next()
        }
        let path = colon.flatMap { Self.path(bytes[..<$0], hasEscapes: false) }
        return entry(line, path: path, algorithm: after == nil ? nil : before.trimmed, hex: hex)
    }

    private static func gpgContinuation(_ line: TextEntries.Entry) -> String? {
        line.text.pieces(between: " ").allSatisfy { $0.utf8.count <= 8 } ? joinedHex(line.text) : nil
    }

    private static func isReleaseSection(_ text: String) -> Bool {
        text.hasSuffix(":") && releaseSections.contains(text.lowercased())
    }

    /// ` HEX size name`, under a Debian file's `SHA256:`.
    private static func releaseEntry(_ line: TextEntries.Entry) -> Entry? {
        let words = Array(line.text.utf8).split(maxSplits: 2, whereSeparator: \.isBlank)
        guard line.isIndented, words.count == 3, words[0].count == 64, words[1].allSatisfy(\.isDigit) else {
            return nil
        }
        return Entry(
            line: line.number, path: String(utf8: words[2].trimmed), checksum: .sha256(String(utf8: words[0])))
    }

    // MARK: Their parts

    private func entry(_ line: TextEntries.Entry, path: String?, algorithm: String?, hex: String) -> Entry? {
        let isLikeBLAKE2b = isBLAKE2b && hex.utf8.count == Digest.Algorithm.blake2b.byteCount * 2
        let checksum = Checksum(name: algorithm ?? (isLikeBLAKE2b ? "blake2b" : nil), hex: hex)
        let isOther =
            algorithm.map { Self.otherAlgorithms.contains(where: $0.lowercased().hasPrefix) }
            ?? Self.otherLengths.contains(hex.utf8.count)
        return checksum != nil || isOther ? Entry(line: line.number, path: path, checksum: checksum) : nil
    }

    /// The digits without the blanks between them; `nil` if there is anything else, or nothing.
    private static func joinedHex(_ text: String) -> String? {
        let digits = text.utf8.filter { !$0.isBlank }
        return !digits.isEmpty && digits.allSatisfy { $0.hexValue != nil } ? String(utf8: digits) : nil
    }

    /// A backslash is Windows' separator, unless the line says that it starts an escape.
    private static func path(_ bytes: ArraySlice<UInt8>, hasEscapes: Bool) -> String? {
        let escaped: [UInt8: UInt8] = [UInt8(ascii: "n"): .lineFeed, UInt8(ascii: "r"): .carriageReturn]
        var rest = bytes
        var path: [UInt8] = []
        while let byte = rest.popFirst() {
            if byte != UInt8(ascii: "\\") {
                path.append(byte)
            } else if hasEscapes, let next = rest.popFirst() {
                path.append(escaped[next] ?? next)
            } else {
                path.append(UInt8(ascii: "/"))
            }
        }
        return path == [UInt8(ascii: "-")] ? nil : String(utf8: path)
    }
}

extension TextEntries.Entry {
    /// coreutils starts a line with a backslash if its name holds one, or a line break.
    fileprivate var hasEscapes: Bool { text.utf8.first == UInt8(ascii: "\\") }
}
