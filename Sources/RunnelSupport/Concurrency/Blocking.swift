import Dispatch

#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// Ways to run blocking calls away from the cooperative thread pool.
package enum Blocking {
    /// Runs a call that may block for a while, such as `fsync`. Cancellation does not interrupt it.
    package static func run<Result: Sendable>(_ work: @escaping @Sendable () throws -> Result) async throws -> Result {
        try await withCheckedThrowingContinuation { continuation in
            DispatchQueue(label: "runnel.blocking").async { continuation.resume(with: Swift.Result(catching: work)) }
        }
    }

    /// Runs a call that may block for ever, such as opening a FIFO. Cancelling leaves it behind, and drops its result.
    package static func runAbandoningIfCancelled<Result: Sendable>(_ work: @escaping @Sendable () throws -> Result)
        async throws -> Result
    {
        let outcome = Condition<Swift.Result<Result, any Error>?>(nil)
        DispatchQueue(label: "runnel.blocking").async {
            let result = Swift.Result(catching: work)
            outcome.update { $0 = result }
        }
        try await outcome.wait { $0 != nil }
        guard let result = outcome.read({ $0 }) else { throw CancellationError() }
        return try result.get()
    }

    /// Starts a detached thread for a long-lived loop. Returns `false` when the system has none to give.
    package static func startThread(_ work: @escaping @Sendable () -> Void) -> Bool {
        let box: Unmanaged<Work> = .passRetained(Work(work))
        #if canImport(Glibc)
        var thread = pthread_t()
        #else
        var thread: pthread_t?
        #endif
        let status = pthread_create(&thread, nil, { Blocking.enter($0) }, box.toOpaque())
        if status != 0 { box.release() }
        return status == 0
    }

    /// Whether the system has another thread to give. Dispatch waits without end for one that it has not.
    package static var canStartThread: Bool { startThread {} }

    private static func enter(_ argument: UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer? {
        pthread_detach(pthread_self())
        if let argument { Unmanaged<Work>.fromOpaque(argument).takeRetainedValue().body() }
        return nil
    }

    private final class Work {
        let body: @Sendable () -> Void

        init(_ body: @escaping @Sendable () -> Void) { self.body = body }
    }
}
