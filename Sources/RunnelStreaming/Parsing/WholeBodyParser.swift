import RunnelCore
import RunnelQuery

/// Reads a whole body as one event, for a server that answers with plain JSON where it could have streamed.
struct WholeBodyParser: Sendable {
    private let limit: Int
    private var body: [UInt8] = []

    init(limit: Int) { self.limit = limit }

    mutating func parse(_ chunk: UnsafeRawBufferPointer) throws {
        body += chunk
        guard data.count <= limit else { throw HTTPError.tooLarge("An event", limit: limit, cause: .maxEventSize) }
    }

    func finish(into batch: inout Batch, eventID: String) throws {
        guard !data.isEmpty else { return }
        // A body that ends with its connection has no other sign of being whole.
        guard data.withUnsafeBytes({ JSONView($0) != nil }) else {
            throw HTTPError.connectionLost("The reply is not complete JSON. It starts: \(String(excerptOf: data))")
        }
        data.withUnsafeBytes { batch.write($0) }
        batch.endEntry(.event, type: "message", id: eventID)
    }

    /// The body without a byte order mark and its last line ending.
    private var data: ArraySlice<UInt8> {
        var data = body.droppingByteOrderMark
        if data.last == .lineFeed { data.removeLast() }
        if data.last == .carriageReturn { data.removeLast() }
        return data
    }
}
