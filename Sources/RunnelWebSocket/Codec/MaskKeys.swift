#if canImport(Glibc)
import Glibc
#endif

/// Masks from the system's secure generator, as RFC 6455, section 5.3 demands. One system call brings many.
struct MaskKeys {
    /// `getentropy` gives 256 bytes at most.
    private static let batchSize: Int = 64

    private var keys: [UInt32] = []

    mutating func next() -> UInt32 {
        #if canImport(Glibc)
        if keys.isEmpty {
            keys = Array(repeating: 0, count: Self.batchSize)
            if getentropy(&keys, Self.batchSize * MemoryLayout<UInt32>.size) != 0 { keys = [] }
        }
        #endif
        return keys.popLast() ?? UInt32.random(in: 0...UInt32.max)
    }
}
