import Dispatch
import Glibc
import RunnelCore

/// An I/O thread, and a Swift executor that runs actors and tasks on it between its waits for sockets.
///
/// It knows nothing of libcurl. Any thread may hand it work; all else is for its own thread.
final class EventLoop: SerialExecutor, @unchecked Sendable {
    fileprivate enum Work {
        case actorJob(UnownedJob)
        case taskJob(UnownedJob, UnownedTaskExecutor)
        case closure(@Sendable () -> Void)
    }

    private struct Queue {
        var work: [Work] = []
        /// Whether new work must wake the thread.
        var isSleeping: Bool = false
        var isClosed: Bool = false
    }

    /// Work that keeps making more must not keep the thread from its sockets.
    private static let batchesPerRound: Int = 16

    private static let currentKey: pthread_key_t = {
        var key = pthread_key_t()
        pthread_key_create(&key, nil)
        return key
    }()

    let poller: Poller

    private let queue: Locked<Queue> = Locked(Queue())
    private var batch: [Work] = []
    private let processorClock: Locked<clockid_t?> = Locked(nil)
    /// A task may outlive the loop that it prefers, and must still be able to finish.
    private let afterClose: DispatchQueue = DispatchQueue(label: "runnel.closed-loop")

    init() throws { poller = try Poller() }

    /// Whether the caller is on the loop's thread.
    var isCurrent: Bool { pthread_getspecific(Self.currentKey) == Unmanaged.passUnretained(self).toOpaque() }

    /// Starts the thread. `run` calls `wait` and `runQueuedWork` in turn, and the loop closes when it returns.
    func start(_ run: @escaping @Sendable () -> Void, then didClose: @escaping @Sendable () -> Void) throws {
        let hasStarted = Blocking.startThread { [self] in
            // Before 7.87, libcurl's writes can raise SIGPIPE, which would end the process.
            var signals = sigset_t()
            sigaddset(&signals, SIGPIPE)
            pthread_sigmask(SIG_BLOCK, &signals, nil)

            pthread_setspecific(Self.currentKey, Unmanaged.passUnretained(self).toOpaque())
            var clock = clockid_t()
            if pthread_getcpuclockid(pthread_self(), &clock) == 0 { processorClock.replace(with: clock) }
            run()
            close()
            didClose()
        }
        guard hasStarted else { throw HTTPError.cannotStart(EAGAIN) }
    }

    // MARK: Any thread

    /// The processor time that the thread has had; zero unless it is running.
    var processorTime: Duration {
        var time = timespec()
        if let clock = processorClock.current { clock_gettime(clock, &time) }
        return .seconds(time.tv_sec) + .nanoseconds(time.tv_nsec)
    }

    /// Runs `closure` on the loop, after the work that is queued. A loop that has closed drops it.
    func execute(_ closure: @escaping @Sendable () -> Void) { submit(.closure(closure)) }

    func enqueue(_ job: consuming ExecutorJob) { submit(.actorJob(UnownedJob(job))) }

    func asUnownedSerialExecutor() -> UnownedSerialExecutor { UnownedSerialExecutor(ordinary: self) }

    func checkIsolated() {
        if !isCurrent { dispatchPrecondition(condition: .onQueue(afterClose)) }
    }

    fileprivate func submit(_ work: Work) {
        queue.withLock { queue in
            guard !queue.isClosed else { return runAfterClose(work) }
            queue.work.append(work)
            // Under the lock, so that the descriptor cannot be closed meanwhile.
            if queue.isSleeping { poller.wake() }
            queue.isSleeping = false
        }
    }

    // MARK: The loop's thread

    /// Waits until a socket is ready, work is queued or `deadline` has come.
    func wait(until deadline: ContinuousClock.Instant?) -> Poller.Events {
        let maySleep = queue.withLock { queue in
            queue.isSleeping = queue.work.isEmpty
            return queue.isSleeping
        }
        defer { queue.withLock { $0.isSleeping = false } }
        return poller.wait(atMost: maySleep ? deadline.map { $0 - .now } : .zero)
    }

    func runQueuedWork() {
        for _ in 0..<Self.batchesPerRound {
            queue.withLock { swap(&$0.work, &batch) }
            guard !batch.isEmpty else { return }
            for work in batch { run(work) }
            batch.removeAll(keepingCapacity: true)
        }
    }

    private func run(_ work: Work) {
        switch work {
        case .actorJob(let job): job.runSynchronously(on: asUnownedSerialExecutor())
        case .taskJob(let job, let executor): job.runSynchronously(on: executor)
        case .closure(let closure): closure()
        }
    }

    private func close() {
        // Kept until the lock is free, since releasing a closure can submit more work.
        let left = queue.withLock { queue in
            queue.isClosed = true
            queue.work.forEach(runAfterClose)
            defer { queue.work = [] }
            return queue.work
        }
        withExtendedLifetime(left) { poller.close() }
    }

    private func runAfterClose(_ work: Work) {
        if case .closure = work { return }
        afterClose.async { self.run(work) }
    }
}

/// Runs the tasks that prefer it on a loop's thread.
///
/// It is an object of its own, because a job that ran isolated to the loop would be queued anew at each async call.
final class EventLoopTaskExecutor: TaskExecutor {
    private let loop: EventLoop

    init(_ loop: EventLoop) { self.loop = loop }

    func enqueue(_ job: consuming ExecutorJob) { loop.submit(.taskJob(UnownedJob(job), asUnownedTaskExecutor())) }

    func asUnownedTaskExecutor() -> UnownedTaskExecutor { UnownedTaskExecutor(ordinary: self) }
}
