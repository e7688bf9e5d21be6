import RunnelCore
import TestSupport
import Testing

struct TextFileTests {
    private static let text: String = "Orléans\r\n🌊 小川\n\nend"

    private static func utf16(_ units: some Sequence<UInt16>, isLittleEndian: Bool) -> [UInt8] {
        ([0xFEFF] + units).flatMap { withUnsafeBytes(of: isLittleEndian ? $0.littleEndian : $0.bigEndian, Array.init) }
    }

    private func decode(_ bytes: [UInt8], inPiecesOf size: Int) throws -> String {
        var decoder = TextDecoder(name: "given.txt")
        var text = Data()
        for start in stride(from: 0, to: bytes.count, by: size) {
            text += try decoder.decode(Data(bytes[start...].prefix(size)))
        }
        return String(utf8: try text + decoder.finish())
    }

    @Test(
        arguments: [
            Array(text.utf8), byteOrderMark + text.utf8, utf16(text.utf16, isLittleEndian: true),
            utf16(text.utf16, isLittleEndian: false),
        ], [1, 2, 3, 5, 100])
    func eachEncodingReadsAlikeInAnyPieces(bytes: [UInt8], size: Int) throws {
        #expect(try decode(bytes, inPiecesOf: size) == Self.text)
    }

    @Test(
        arguments: [
            Array("a\ncaf".utf8) + [0xE9, .lineFeed], Array("a\ncaf".utf8) + [0xC3], Array("a\n\0b\0".utf8),
            utf16([0x61, 0x0A, 0xD83C, 0x62], isLittleEndian: true), utf16([0x61, 0x0A, 0xD83C], isLittleEndian: true),
            utf16([0x61, 0x0A, 0xDF0A], isLittleEndian: false), utf16([0x61, 0x0A], isLittleEndian: true) + [0x62],
        ], [1, 100])
    func otherBytesAreRefusedWithTheirLine(bytes: [UInt8], size: Int) async {
        let error = await thrown { try decode(bytes, inPiecesOf: size) }
        #expect(error?.file?.kind == .unreadable)
        #expect(error?.text.hasPrefix("Could not read given.txt: line 2 ") == true)
    }

    @Test(arguments: ["", "a", "é"])
    func aFileMayBeShorterThanAMark(text: String) throws {
        #expect(try TextFile.decode(Data(text.utf8), name: "short") == text)
    }

    @Test func aFileOverTheLimitIsRefusedUnread() async throws {
        let scratch = try Scratch()
        try File(scratch["large"], .create).truncate(to: 1 << 40)
        let error = await thrown { try TextFile.lines(of: File(scratch["large"], .read)) }
        #expect(error?.file?.kind == FileError.Kind.tooLarge)
        #expect(error?.text.includes("64 MiB") == true)
    }
}
