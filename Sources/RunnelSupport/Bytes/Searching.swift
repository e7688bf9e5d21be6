#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

extension UnsafeRawBufferPointer {
    /// The first position of `byte` from `start` on; `count` if there is none.
    @inlinable
    package func find(_ byte: UInt8, from start: Int) -> Int {
        guard let base = baseAddress, let found = memchr(base + start, Int32(byte), count - start) else { return count }
        return UnsafeRawPointer(found) - base
    }

    /// The position after the first `pattern` from `start` on; `nil` if there is none. `pattern` is short, and not empty.
    package func endOfFirst(_ pattern: UnsafeRawBufferPointer, from start: Int) -> Int? {
        var place = find(pattern[0], from: start)
        while place + pattern.count <= count {
            if part(place, place + pattern.count).equals(pattern) { return place + pattern.count }
            place = find(pattern[0], from: place + 1)
        }
        return nil
    }

    /// Whether these are the bytes of `text`.
    @inlinable
    package func equals(_ text: String) -> Bool {
        count == text.utf8.count && text.withBytes { equals(UnsafeRawBufferPointer($0)) }
    }

    @inlinable
    package func equals(_ other: UnsafeRawBufferPointer) -> Bool {
        guard count == other.count else { return false }
        guard let base = baseAddress, let otherBase = other.baseAddress else { return true }
        return memcmp(base, otherBase, count) == 0
    }

    /// Whether no byte has its top bit set. It reads eight bytes at a time, and the last eight may overlap those before.
    @inlinable
    package var isASCII: Bool {
        guard count >= 8 else { return allSatisfy { $0 < 0x80 } }
        var bits = loadUnaligned(fromByteOffset: count &- 8, as: UInt64.self)
        for word in 0..<count / 8 { bits |= loadUnaligned(fromByteOffset: word &* 8, as: UInt64.self) }
        return bits & 0x8080_8080_8080_8080 == 0
    }

    /// The bytes from `start` up to `end`, as a buffer whose positions count from 0.
    @inlinable
    package func part(_ start: Int, _ end: Int) -> UnsafeRawBufferPointer {
        assert(0 <= start && start <= end && end <= count)
        return UnsafeRawBufferPointer(start: baseAddress?.advanced(by: start), count: end &- start)
    }
}
