import CLinux

/// Where some objects lie, so that the processor can be asked to fetch them all at once.
///
/// It keeps none of them alive, and asking for memory that has been freed does no harm.
struct Prefetch {
    private static let lineSize: UInt = 64
    private static let sizeLimit: Int = 1024

    // Not arrays, which would have to be fetched first.
    private var starts = SIMD8<UInt>.zero
    private var sizes = SIMD8<UInt16>.zero

    /// It takes the first eight.
    init(_ objects: [AnyObject]) {
        for (index, object) in zip(starts.indices, objects) {
            let start = Unmanaged.passUnretained(object).toOpaque()
            starts[index] = UInt(bitPattern: start)
            sizes[index] = UInt16(min(malloc_usable_size(start), Self.sizeLimit))
        }
    }

    func start() {
        for index in starts.indices {
            let (first, end) = (starts[index] & ~(Self.lineSize - 1), starts[index] + UInt(sizes[index]))
            for line in stride(from: first, to: end, by: Int(Self.lineSize)) { runnel_prefetch(line) }
        }
    }
}
