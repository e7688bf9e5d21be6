#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// Gathers bytes that come only once, such as standard input, into a body that has a length and can be replayed.
/// Past a megabyte they move to a temporary file without a name, so memory stays flat and nothing is left behind.
package struct Spool: Sendable {
    private static let memoryLimit: Int = 1 << 20

    private var buffer: Data = Data()
    private var file: File?
    private var length: Int64 = 0

    package init() {}

    package mutating func append(_ bytes: Data) throws {
        length += Int64(bytes.count)
        buffer += bytes
        guard file != nil || buffer.count > Self.memoryLimit else { return }
        let file = try self.file ?? Self.makeFile()
        self.file = file
        try file.write(buffer)
        buffer = Data()
    }

    package func body(type: MediaType?) -> RequestBody {
        guard let file else { return .bytes(buffer, type: type) }
        return RequestBody(length: length, contentType: type) { [length] in FileSource(file: file, range: 0..<length) }
    }

    /// Some of the bytes that have been appended.
    package func read(_ range: Range<Int64>) throws -> Data {
        guard let file else { return buffer[Int(range.lowerBound)..<Int(range.upperBound)] }
        return try file.read(upTo: range.count, at: range.lowerBound)
    }

    private static func makeFile() throws -> File {
        let path = File.temporaryPath()
        let file = try File(path, .create, permissions: 0o600)
        unlink(path)
        return file
    }
}
