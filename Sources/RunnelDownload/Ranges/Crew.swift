import RunnelCore

/// The running tasks of one fetch, and the one line by which their news reaches it.
final class Crew {
    enum Event: Sendable {
        case replied(Int, Response)
        /// A worker's request failed, or its reply was read up to this position.
        case ended(Int, Result<Int64, any Error>)
        case tick
    }

    private var tasks: [Int: Task<Void, Never>] = [:]
    private var ticker: Task<Void, Never>?
    private var events: AsyncStream<Event>.AsyncIterator
    private let line: AsyncStream<Event>.Continuation

    init() {
        let (stream, line): (AsyncStream<Event>, AsyncStream<Event>.Continuation) = AsyncStream.makeStream()
        (events, self.line) = (stream.makeAsyncIterator(), line)
    }

    deinit { ticker?.cancel() }

    func start(_ id: Int, _ work: @escaping @Sendable () async throws -> Event) {
        tasks[id] = Task { [line] in
            do { line.yield(try await work()) } catch { line.yield(.ended(id, .failure(error))) }
        }
    }

    func startTicking(on clock: any Clock<Duration>) {
        ticker =
            ticker
            ?? Task { [line] in
                while (try? await Stopwatch(clock).sleep(for: .milliseconds(250))) != nil { line.yield(.tick) }
            }
    }

    func next() async throws -> Event {
        guard let event = await events.next() else { throw CancellationError() }
        return event
    }

    /// Returns once the worker's task has ended, so that it writes no more.
    func stop(_ id: Int) async {
        guard let task = tasks.removeValue(forKey: id) else { return }
        task.cancel()
        await task.value
    }
}
