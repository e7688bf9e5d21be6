import RunnelCore

/// Something to pull batches from. It has one owner, and releasing it closes the connection.
protocol BatchSource {
    mutating func next() async throws -> Batch?
}

/// Reads a source to its end, and lets go of it as soon as that is known. One task uses it at a time.
package final class Batches: @unchecked Sendable {
    private var source: (any BatchSource)?
    private var end: Result<Void, any Error>?

    init(_ source: any BatchSource) { self.source = source }

    package func next() async throws -> Batch? {
        do {
            try Task.checkCancellation()
            try end.moveOut()?.get()
            let batch: Batch? = try await source?.next()
            if batch == nil || batch?.end != nil { (source, end) = (nil, batch?.end) }
            return batch
        } catch {
            close()
            throw error
        }
    }

    func close() { (source, end) = (nil, nil) }
}
