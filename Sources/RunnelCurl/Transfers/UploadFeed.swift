import RunnelCore
import RunnelEngine

/// Carries a request's body from its async producer to libcurl's read callback, one chunk ahead.
final class UploadFeed: Sendable {
    private struct State {
        var source: (any ChunkSource)?
        var pump: Task<Void, Never>?
        /// What libcurl is reading, and what follows it.
        var current: Data = Data()
        var upcoming: Data?
        var hasEnded: Bool = false
        var wakeEngine: (@Sendable () -> Void)?
        var handedCount: Int64 = 0
        var hasHandedEnd: Bool = false
    }

    private let length: Int64?
    private let exchange: Exchange
    private let state: Condition<State>

    init(_ body: RequestBody, exchange: Exchange) throws {
        self.exchange = exchange
        length = body.length
        state = Condition(try body.data.map { State(current: $0, hasEnded: true) } ?? State(source: body.open()))
    }

    /// How many bytes libcurl has been given.
    var handedCount: Int64 { state.read { $0.handedCount } }

    /// Whether libcurl has been given the whole body. It does not ask for the end of one whose length it knows.
    var isExhausted: Bool { state.read { $0.hasHandedEnd || $0.handedCount == length } }

    /// Copies the next bytes into `buffer`; 0 is the end. Returns `nil` if there are none yet, and then calls
    /// `whenReady` later. The first call starts the producer, so nothing is read for a connection that fails.
    func fill(_ buffer: UnsafeMutableRawBufferPointer, whenReady: @escaping @Sendable () -> Void) -> Int? {
        let count: Int? = state.update { state in
            if state.pump == nil, !state.hasEnded { state.pump = Task.detached { await self.pump() } }
            if state.current.isEmpty, let chunk = state.upcoming.moveOut() { state.current = chunk }
            guard !state.current.isEmpty || state.hasEnded else {
                state.wakeEngine = whenReady
                return nil
            }
            let count = min(buffer.count, state.current.count)
            state.current.prefix(count).copyBytes(to: buffer)
            state.current = state.current.dropFirst(count)
            state.handedCount += Int64(count)
            state.hasHandedEnd = count == 0
            return count
        }
        exchange.setIdleTimerPaused(count == nil)
        return count
    }

    func stop() {
        var last = State(hasEnded: true)
        state.update { swap(&$0, &last) }
        last.pump?.cancel()
    }

    private func pump() async {
        var source = state.update { $0.source.moveOut() }
        do {
            while !Task.isCancelled, let chunk = try await source?.next() {
                announce { if !$0.hasEnded { $0.upcoming = chunk } }
                try await state.wait { $0.upcoming == nil }
            }
            announce { $0.hasEnded = true }
        } catch {
            // The connection is closed without the body's end, so the server cannot take it for whole.
            if !Task.isCancelled { exchange.abort(with: error) }
        }
    }

    private func announce(_ change: (inout State) -> Void) {
        let wakeEngine = state.update { state in
            change(&state)
            return state.wakeEngine.moveOut()
        }
        exchange.setIdleTimerPaused(false)
        wakeEngine?()
    }
}
