/// Checks one message after another, and notes where each value in it ends. Expressions then step over values without
/// scanning them again.
package final class JSONReader {
    /// A longer message is scanned again where that is needed, so that the notes stay small.
    private static let longestNoted: Int = Int(UInt16.max)

    @exclusivity(unchecked) private var lengths: UnsafeMutableBufferPointer<UInt16> = .init(start: nil, count: 0)

    package init() {}

    deinit { lengths.deallocate() }

    /// Returns `nil` unless all of `bytes` is one JSON value. The value may be used until the next call.
    package func value(of message: UnsafeRawBufferPointer) -> JSONView? {
        let bytes = message.droppingRecordSeparator
        guard bytes.count <= Self.longestNoted else { return JSONView(bytes) }
        if lengths.count < bytes.count {
            lengths.deallocate()
            lengths = .allocate(capacity: bytes.count * 2)
        }
        return JSONView(bytes, lengths: lengths.baseAddress)
    }
}

extension UnsafeRawBufferPointer {
    /// RFC 7464 puts this byte before each message.
    @inline(__always) package var droppingRecordSeparator: UnsafeRawBufferPointer {
        first == 0x1E ? part(1, count) : self
    }
}
