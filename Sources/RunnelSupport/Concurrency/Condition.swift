/// A value behind a lock, for whose changes tasks can wait.
@usableFromInline
package final class Condition<Value>: Sendable {
    @usableFromInline
    struct State {
        @usableFromInline var value: Value
        @usableFromInline var waiters:
            [(id: Int, isReady: (Value) -> Bool, continuation: CheckedContinuation<Void, Never>)] = []
        @usableFromInline var nextID: Int = 0
    }

    @usableFromInline let state: Locked<State>

    package init(_ value: Value) { state = Locked(State(value: value)) }

    @inlinable
    package func read<Result>(_ body: (Value) -> Result) -> Result { state.withLock { body($0.value) } }

    /// Changes the value, and wakes the tasks that waited for what is now so.
    @inlinable
    package func update<Result>(_ body: (inout Value) throws -> Result) rethrows -> Result {
        // The first is kept apart, so that waking a lone waiter needs no array.
        var first: CheckedContinuation<Void, Never>?
        var others: [CheckedContinuation<Void, Never>] = []
        defer {
            first?.resume()
            for continuation in others { continuation.resume() }
        }
        return try state.withLock { state in
            let result = try body(&state.value)
            var index = state.waiters.count
            while index > 0 {
                index -= 1
                guard state.waiters[index].isReady(state.value) else { continue }
                let continuation = state.waiters.remove(at: index).continuation
                if first == nil { first = continuation } else { others.append(continuation) }
            }
            return result
        }
    }

    /// Returns once `isReady` has held; by then another task may have changed the value again.
    @inlinable
    package func wait(until isReady: @escaping @Sendable (Value) -> Bool) async throws {
        let id = state.withLock { state in
            state.nextID += 1
            return isReady(state.value) ? nil : state.nextID
        }
        guard let id else { return }
        await withTaskCancellationHandler {
            await withCheckedContinuation { (continuation: CheckedContinuation<Void, Never>) in
                let waits = state.withLock { state in
                    guard !isReady(state.value), !Task.isCancelled else { return false }
                    state.waiters.append((id, isReady, continuation))
                    return true
                }
                if !waits { continuation.resume() }
            }
        } onCancel: {
            state.withLock { state in
                state.waiters.firstIndex { $0.id == id }.map { state.waiters.remove(at: $0).continuation }
            }?.resume()
        }
        try Task.checkCancellation()
    }

    /// The same for a wait that something else is sure to end.
    package func waitIgnoringCancellation(until isReady: @escaping @Sendable (Value) -> Bool) async {
        await withCheckedContinuation { (continuation: CheckedContinuation<Void, Never>) in
            let waits = state.withLock { state in
                guard !isReady(state.value) else { return false }
                // No cancellation looks for the ID 0.
                state.waiters.append((0, isReady, continuation))
                return true
            }
            if !waits { continuation.resume() }
        }
    }
}
