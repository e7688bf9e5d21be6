/// A request's body in memory: a block of bytes, repeated up to a length.
package struct Payload: Sendable {
    package let length: Int
    private let block: [UInt8]

    package init(_ bytes: [UInt8]) { self.init(repeating: bytes, length: bytes.count) }

    package init(repeating block: [UInt8], length: Int) {
        self.block = block
        self.length = block.isEmpty ? 0 : length
    }

    /// Up to `limit` bytes from `offset` on, and at least one before the end.
    package func piece(at offset: Int, limit: Int) -> ArraySlice<UInt8> {
        offset < length ? block[(offset % block.count)...].prefix(min(limit, length - offset)) : []
    }
}
