import RunnelKit
import TestSupport
import Testing

private let short: String = (0..<8).map { "\($0)abcdef\($0)" }.joined()
private let long: String = short + String(short.reversed())

/// The digits in upper case, in groups of `width`, as gpg and older Windows print them.
private func spaced(_ hex: some StringProtocol, by width: Int = 8) -> String {
    let digits = Array(hex.uppercased())
    return stride(from: 0, to: digits.count, by: width).map { String(digits[$0..<$0 + width]) }.joined(separator: " ")
}

/// Checksum files as projects publish them.
struct ChecksumListTests {
    private static let forms: [String] = [
        "tool.tgz: \(spaced(short.prefix(56)))\n          \(spaced(short.suffix(8)))\nother: \(spaced(short.prefix(32), by: 2))",
        "a/long/way/down/tool.tgz: \n\(spaced(short))",
        "tool.tgz:    MD5 = \(spaced(short.prefix(32), by: 2))\ntool.tgz: RMD160 = \(spaced(short.prefix(40), by: 4))\n"
            + "tool.tgz: SHA256 = \(spaced(short.prefix(40)))\n     \(spaced(short.suffix(24)))",
        spaced(short),
        "SHA256 hash of C:\\out\\tool.tgz:\n\(short)\nCertUtil: -hashfile command completed successfully.",
        "SHA256 hash of file tool.tgz:\n\(spaced(short, by: 2))\nCertUtil: -hashfile command completed successfully.",
        "Origin: Example\nDescription: Tools (stable)\nMD5Sum:\n \(short.prefix(32))  12 tool.tgz\nSHA256:\n"
            + " \(long.suffix(64))     5 other\n \(short)    12 main/tool.tgz\nAcquire-By-Hash: yes",
        "\(short)  -", "\(short) *-", "SHA2-256(stdin)= \(short)", "(stdin)= \(short)", "SHA256:\(short)",
        "\(short)  .\\bin\\tool.tgz", "BLAKE2b-256 (tool.tgz) = \(long.suffix(64))\n\(short)  tool.tgz",
    ]

    @Test(arguments: forms)
    func eachFormIsReadHoweverItWasSaved(text: String) throws {
        let signed = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n\(text)\n-----BEGIN PGP SIGNATURE-----\nab"
        for saved in [text, "\u{FEFF}\n" + text.replacing("\n", with: "\r\n\r\n") + "\r\n", signed] {
            #expect(try ChecksumList(data: Data(saved))["tool.tgz"] == .sha256(short))
        }
    }

    @Test func onlyATagOrTheListsNameTellsBLAKE2b() throws {
        for name in ["B2SUMS", "dl/tool.tgz.b2", "https://a.test/b2sums.txt?sig=1"] {
            #expect(try ChecksumList(data: Data("\(long)  f"), name: name)["f"] == .blake2b(long))
            #expect(try ChecksumList(data: Data(long), name: name)["f"] == .blake2b(long))
        }
        #expect(try ChecksumList(data: Data("\(long)  f"), name: "b2/SUMS")["f"] == .sha512(long))
        for tag in ["BLAKE2b", "BLAKE2B-512"] {
            #expect(try ChecksumList(data: Data("\(tag) (f) = \(long)"))["f"] == .blake2b(long))
        }
        #expect(try Checksum("BLAKE2b:\(long)") == .blake2b(long))
    }

    @Test func aHashWithoutANameDoesNotStandForFilesThatAListLacks() throws {
        #expect(try ChecksumList(data: Data("\(short)  -\n\(short)  a"))["b"] == nil)
        #expect(try ChecksumList(data: Data("\(short)\n\(long.suffix(64))"))["b"] == nil)
    }

    private static let senselessLines = [
        "tool.tgz: \(spaced(short.prefix(48)))", "SHA256 hash of f:\nnone", "SHA256 (f) = \(short.dropLast())", "f:",
        "<html>", "WHIRLPOOL (f) = \(long)",
    ]

    @Test(arguments: senselessLines)
    func aLineThatMakesNoSenseIsNamed(text: String) async {
        let error = await thrown { try ChecksumList(data: Data("\(short)  a\n" + text), name: "SUMS") }
        #expect(error?.text.hasPrefix("Could not read SUMS: line 2 is not a checksum and a file name") == true)
    }
}
