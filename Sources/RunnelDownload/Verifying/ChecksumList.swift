import RunnelCore

/// A list of checksums by file name, as `sha256sum` and its BSD kin write them.
public struct ChecksumList: Sendable {
    /// By the last component of each entry's path.
    private var entries: [String: [(path: String, checksum: Checksum)]] = [:]

    /// Of a file that holds nothing else, as `NAME.sha256` often does.
    private var lone: Checksum?

    /// Reads a list in UTF-8 or UTF-16. `name` is what an error calls it; the error has the number of the bad line.
    public init(data: Data, name: String = "the checksum list") throws {
        let lines: ArraySlice<(number: Int, text: String)> = Self.unsigned(TextFile.entries(in: data))
        lone = lines.count == 1 ? lines.first.flatMap { try? Checksum($0.text) } : nil
        for (number, line) in lines where lone == nil && !Self.hasOtherAlgorithm(line) {
            guard let (path, checksum) = Self.parse(line), checksum.isWellFormed else {
                throw FileError(.unreadable, name, because: "line \(number) is not a checksum and a file name")
            }
            let components: [String] = path.split { $0 == "/" || $0 == "\\" }.filter { $0 != "." }.map(String.init)
            entries[components.last ?? "", default: []].append((components.joined(separator: "/"), checksum))
        }
    }

    /// Reads the list in a file.
    public init(path: String) throws {
        try self.init(data: TextFile.contents(of: File(path, .read)), name: path)
    }

    /// The strongest checksum for a file. An entry with folders in its path counts if nothing fits better and it is
    /// the only one of that name.
    public subscript(path: String) -> Checksum? {
        if let lone { return lone }
        let named: [(path: String, checksum: Checksum)] = entries[path.lastComponent] ?? []
        let fitting: String? = named.map(\.path).filter { ("/" + path).hasSuffix("/" + $0) }.max { $0.count < $1.count }
        let candidates: [Checksum] = named.filter { fitting == nil || $0.path == fitting }.map(\.checksum)
        let strongest: Checksum? = candidates.max { $0.algorithm.byteCount < $1.algorithm.byteCount }
        return candidates.allSatisfy { $0.algorithm != strongest?.algorithm || $0 == strongest } ? strongest : nil
    }

    func checksum(forAnyOf paths: [String]) throws -> Checksum {
        guard let checksum = paths.lazy.compactMap({ self[$0] }).first else {
            throw ChecksumError(path: paths[0], expected: nil, actual: nil)
        }
        return checksum
    }

    /// Lists often give several digests of each file. SHA-224 and SHA-384 have 56 and 96 digits.
    private static func hasOtherAlgorithm(_ line: String) -> Bool {
        let word: String = String(line.prefix { !$0.isWhitespace && $0 != "(" }).lowercased()
        if word.utf8.allSatisfy({ $0.hexValue != nil }) { return [56, 96].contains(word.utf8.count) }
        return ["sha224", "sha384", "sha2-224", "sha2-384", "sha3-", "blake", "rmd160"].contains(where: word.hasPrefix)
    }

    /// The text inside a PGP clear signature, which is not checked.
    private static func unsigned(_ lines: [(number: Int, text: String)]) -> ArraySlice<(number: Int, text: String)> {
        guard lines.first?.text == "-----BEGIN PGP SIGNED MESSAGE-----" else { return lines[...] }
        return lines.dropFirst().drop { $0.text.hasPrefix("Hash:") }.prefix {
            $0.text != "-----BEGIN PGP SIGNATURE-----"
        }
    }

    /// `HEX  name`, `HEX *name` or `SHA256 (name) = HEX`. A leading backslash says that the name has escapes.
    private static func parse(_ line: String) -> (path: String, checksum: Checksum)? {
        let isEscaped: Bool = line.hasPrefix("\\")
        let bytes: ArraySlice<UInt8> = Array(line.utf8).dropFirst(isEscaped ? 1 : 0)
        func name(_ bytes: ArraySlice<UInt8>) -> String {
            guard isEscaped else { return String(utf8: bytes) }
            var quoted: ArraySlice<UInt8> = ([0] + bytes)[...]
            return String(utf8: HeaderParameters.unquote(&quoted))
        }
        let word: ArraySlice<UInt8> = bytes.prefix { !$0.isBlank && $0 != UInt8(ascii: "(") }
        let rest: ArraySlice<UInt8> = bytes[word.endIndex...].trimmed
        if word.allSatisfy({ $0.hexValue != nil }) {
            let path: ArraySlice<UInt8> = rest.dropFirst(rest.first == UInt8(ascii: "*") ? 1 : 0)
            return path.isEmpty ? nil : Checksum(name: nil, hex: String(utf8: word)).map { (name(path), $0) }
        }
        guard rest.first == UInt8(ascii: "("), let close = rest.lastIndex(of: UInt8(ascii: ")")),
            let hex = String(utf8: rest[close...]).cut(at: "=").after
        else { return nil }
        return Checksum(name: String(utf8: word), hex: hex).map { (name(rest[..<close].dropFirst()), $0) }
    }
}
