/// Something that takes up room in a ``Channel``.
@usableFromInline
package protocol ChannelElement: Sendable {
    /// What it counts for against the channel's limit.
    var cost: Int { get }
}

/// A queue from one producer to any number of consumers, bounded by the size of what it holds.
///
/// The producer adds whole batches and then waits for room, so the limit is passed by one batch at most.
@usableFromInline
package final class Channel<Element: ChannelElement>: Sendable {
    @usableFromInline
    struct State {
        /// The sum of the elements' costs.
        @usableFromInline var size: Int = 0
        @usableFromInline var batches: ArraySlice<[Element]> = []
        /// The oldest batch in reverse, so that taking an element is cheap and frees it.
        @usableFromInline var front: [Element] = []
        @usableFromInline var end: Result<Void, any Error>?
        @usableFromInline var dropsOverflow: Bool = false
        @usableFromInline var hasBeenRead: Bool = false

        @inlinable var isEmpty: Bool { front.isEmpty && batches.isEmpty }
    }

    @usableFromInline let state: Condition<State> = Condition(State())
    @usableFromInline let limit: Int

    package init(limit: Int) { self.limit = limit }

    // MARK: The producer's side

    /// Adds elements, unless the channel has finished.
    @inlinable
    package func send(_ batch: [Element]) {
        let size = batch.reduce(0) { $0 + $1.cost }
        state.update { state in
            guard !batch.isEmpty, state.end == nil, !state.dropsOverflow || state.size < limit else { return }
            state.batches.append(batch)
            state.size += size
        }
    }

    /// Whether the producer should wait before it sends more.
    @inlinable package var isFull: Bool { state.read { $0.size >= limit && !$0.dropsOverflow } }

    /// Waits until half of the room is free. Any less, and each element taken would wake the producer.
    package func waitForRoom() async throws {
        try await state.wait { [limit] in $0.size <= limit / 2 || $0.dropsOverflow }
    }

    /// From now on the producer never waits, and a batch that finds the channel full is dropped.
    package func dropOverflow() { state.update { $0.dropsOverflow = true } }

    /// Says how the elements end, once those that are waiting have been taken. Only the first call counts.
    package func finish(with result: Result<Void, any Error>) { state.update { $0.end = $0.end ?? result } }

    // MARK: The consumers' side

    // No key paths here: in generic code each use would look up its type at run time.
    @inlinable package var isEmpty: Bool { state.read { $0.isEmpty } }

    /// Whether any element has been taken.
    @inlinable package var hasBeenRead: Bool { state.read { $0.hasBeenRead } }

    /// The next element, if one is waiting.
    @inlinable
    package func takeIfWaiting() -> Element? {
        state.update { state in
            if state.front.isEmpty {
                guard !state.batches.isEmpty else { return nil }
                // Swapped out, since a slice keeps what it has dropped.
                swap(&state.front, &state.batches[state.batches.startIndex])
                state.batches.removeFirst()
                state.front.reverse()
            }
            let element = state.front.removeLast()
            state.size -= element.cost
            state.hasBeenRead = true
            return element
        }
    }

    /// The next element; `nil` after the last, unless the channel finished with an error.
    @inlinable
    package func receive() async throws -> Element? {
        while true {
            try Task.checkCancellation()
            if let element = takeIfWaiting() { return element }
            try await state.wait { !$0.isEmpty || $0.end != nil }
            if let element = takeIfWaiting() { return element }
            // Another consumer may have been quicker.
            guard let end = state.read({ $0.isEmpty ? $0.end : nil }) else { continue }
            try end.get()
            return nil
        }
    }
}
