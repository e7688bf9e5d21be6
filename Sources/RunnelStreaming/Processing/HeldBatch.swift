import RunnelCore

/// The messages that have been handed out and not dealt with, and their output.
struct HeldBatch {
    private static let outputLimit: Int = 16 << 20
    /// The messages themselves may have to be saved with the position, which bounds them too.
    private static let inputLimit: Int = 64 << 20
    /// About what saving a message takes besides its data.
    private static let overhead: Int = 100

    /// It may go on past `size`, with output that is to be taken back.
    var output: [UInt8] = []
    private(set) var size: Int = 0
    private(set) var count: Int = 0
    /// Each message, and where its output ends. They are kept only if the batch may have to be split.
    private(set) var copies: [(message: FeedPlace.SavedMessage, end: Int)] = []
    var last: (type: String, position: String) = ("", "")
    /// When the first message came.
    var since: Duration?
    /// Whether a message has found no room.
    var isFull: Bool = false

    private var inputSize: Int = 0

    /// Whether the message whose output has just been written fits.
    func hasRoom(forMessageOf bytes: Int) -> Bool {
        count == 0 || output.count <= Self.outputLimit && inputSize + bytes <= Self.inputLimit
    }

    @inline(__always)
    mutating func dropLooseOutput() {
        if output.count > size { output.removeLast(output.count - size) }
    }

    /// Keeps the output that has just been written.
    @inline(__always)
    mutating func add(messageOf bytes: Int) {
        size = output.count
        count &+= 1
        inputSize &+= bytes &+ Self.overhead
    }

    mutating func keepCopy(_ message: FeedPlace.SavedMessage) { copies.append((message, size)) }

    mutating func removeAll() {
        var kept = output
        self = HeldBatch()
        kept.removeAll(keepingCapacity: true)
        output = kept
    }

    /// Anything less than the whole needs the copies.
    func chunk(_ range: Range<Int>, faults: [StreamError] = []) -> FeedChunk {
        guard range.count < count else {
            return FeedChunk(bytes: output, type: last.type, position: last.position, faults: faults, range: range)
        }
        let start = range.lowerBound == 0 ? 0 : copies[range.lowerBound - 1].end
        let (message, end) = copies[range.upperBound - 1]
        return FeedChunk(
            bytes: Array(output[start..<end]), type: message.type, position: message.position, range: range)
    }
}
