import RunnelCore

/// The latest write to a log, with the position after it. It is put in the lock file before the write, and never synced.
///
/// A log that others append to cannot be cut back after a crash, and syncing each write would be slow. With the draft, a
/// run that follows a kill knows exactly what was written. An orderly end removes the lock file.
struct PositionDraft {
    private struct Contents: Codable {
        let boot: String
        let record: PositionRecord
        let start: Int64
    }

    /// The first bytes of the file, which are few enough to be written whole or not at all. A new draft never overlaps
    /// the one that they point to, so a kill leaves one of the two.
    struct Header {
        fileprivate static let size: Int64 = 32

        fileprivate var offset: Int64 = size
        fileprivate var contentsSize: Int64 = 0
        fileprivate var bytesSize: Int64 = 0
        /// Where the write has ended; negative until it has.
        fileprivate var end: Int64 = -1

        fileprivate func write(to file: File) throws {
            try [offset, contentsSize, bytesSize, end].map(\.littleEndian).withUnsafeBytes { try file.write($0, at: 0) }
        }

        mutating func markWritten(endingAt end: Int64, in file: File) throws {
            self.end = end
            try write(to: file)
        }
    }

    /// Linux's name for this boot. After a restart, a draft may have reached the disk without the output that it counts.
    private static let currentBoot: String? = try? String(
        utf8: File("/proc/sys/kernel/random/boot_id", .read).readAll(limit: 64))

    /// Its place is that after the write, and its output is described as it was before.
    let record: PositionRecord
    let bytes: Data
    /// The log's size before the write.
    let start: Int64
    /// Where the write has ended, if it has.
    var end: Int64?

    /// Returns the file's new header.
    func write(to file: File, after last: Header) throws -> Header {
        guard let boot = Self.currentBoot else { return last }
        let contents = try JSONEncoder().encode(Contents(boot: boot, record: record, start: start))
        var header = Header(contentsSize: Int64(contents.count), bytesSize: Int64(bytes.count), end: end ?? -1)
        if header.offset + header.contentsSize + header.bytesSize > last.offset {
            header.offset = last.offset + last.contentsSize + last.bytesSize
        }
        try file.write(contents + bytes, at: header.offset)
        try header.write(to: file)
        return header
    }

    /// The draft in `file`, if the run that saved `saved` has written it since the machine started.
    static func read(from file: File, continuing saved: PositionRecord) throws -> PositionDraft? {
        let size = try file.status().size
        guard saved.run != nil, size >= Header.size else { return nil }
        let fields = try file.read(upTo: Int(Header.size), at: 0).withUnsafeBytes { bytes in
            stride(from: 0, to: bytes.count, by: 8).map {
                Int64(littleEndian: bytes.loadUnaligned(fromByteOffset: $0, as: Int64.self))
            }
        }
        guard fields.count == 4, fields.prefix(3).allSatisfy((0...size).contains),
            fields[0] + fields[1] + fields[2] <= size,
            let contents = try? JSONDecoder().decodeUntrusted(
                Contents.self, from: file.read(upTo: Int(fields[1]), at: fields[0])),
            contents.boot == currentBoot, contents.record.run == saved.run, contents.start >= 0
        else { return nil }
        let bytes = try file.read(upTo: Int(fields[2]), at: fields[0] + fields[1])
        return PositionDraft(
            record: contents.record, bytes: bytes, start: contents.start, end: fields[3] < 0 ? nil : fields[3])
    }

    /// The later position that a killed run of version 2 has left in `file`: a CRC-32, a space, and a line of JSON.
    static func readVersion2(from file: File, continuing saved: PositionRecord) throws -> PositionRecord? {
        struct Contents: Decodable {
            let boot: String
            let record: PositionRecord
        }
        guard saved.version == 2, saved.run != nil else { return nil }
        let (checksum, line) = String(utf8: try file.read(upTo: 1 << 20, at: 0)).cut(at: "\n").before.cut(at: " ")
        let json = Data((line ?? "").utf8)
        guard checksum == "\(crc32(of: json))",
            let contents = try? JSONDecoder().decodeUntrusted(Contents.self, from: json)
        else { return nil }
        return contents.boot == currentBoot && contents.record.run == saved.run ? contents.record : nil
    }
}
