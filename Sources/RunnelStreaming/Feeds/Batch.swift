import RunnelCore

/// The elements that one chunk of bytes completed.
package struct Batch<Element: Sendable>: Sendable {
    package var elements: [Element] = []
    /// The last event ID once this batch is dealt with, which blocks without data and end markers move too.
    package var position: String?
    /// Set when the stream ends after these elements.
    var end: Result<Void, any Error>?
}

/// Something to pull batches from. It has one owner, and releasing it closes the connection.
protocol BatchSource<Element> {
    associatedtype Element: Sendable

    mutating func next() async throws -> Batch<Element>?
}

/// Reads a source to its end, and lets go of it as soon as that is known. One task uses it at a time.
package final class Batches<Element: Sendable>: @unchecked Sendable {
    private var source: (any BatchSource<Element>)?
    private var end: Result<Void, any Error>?

    init(_ source: any BatchSource<Element>) { self.source = source }

    package func next() async throws -> Batch<Element>? {
        do {
            try Task.checkCancellation()
            try end.moveOut()?.get()
            let batch: Batch<Element>? = try await source?.next()
            if batch == nil || batch?.end != nil { (source, end) = (nil, batch?.end) }
            return batch
        } catch {
            source = nil
            throw error
        }
    }
}
