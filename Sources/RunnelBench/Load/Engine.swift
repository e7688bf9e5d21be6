import RunnelCore

#if os(Linux)
import RunnelCurl
#endif

/// The I/O threads and the timers of a client's engine, where it lends them.
struct Engine: Sendable {
    typealias Tasks = ThrowingDiscardingTaskGroup<any Error>

    /// It starts with the run.
    let stopwatch: Stopwatch

    #if os(Linux)
    let curl: CurlTransport?
    private let usesRealTime: Bool

    init(of workload: Workload) {
        stopwatch = Stopwatch(workload.client.clock)
        curl = workload.client.transport as? CurlTransport
        usesRealTime = workload.usesRealTime
    }

    var lendsThreads: Bool { curl != nil }
    var threadCount: Int { curl?.eventLoopCount ?? 1 }
    var threadTimes: [Duration] { curl?.eventLoopTimes ?? [] }

    func setGathersArrivals(_ isOn: Bool) { curl?.setGathersArrivals(isOn) }

    /// Starts `work` on an I/O thread, so that replies are timed where their bytes are read.
    /// Only a new task is sure to be there from its first line.
    func start(onThread number: Int, in group: inout Tasks, _ work: @escaping @Sendable () async throws -> Void)
        async throws
    {
        group.addTask(executorPreference: try await curl?.eventLoop(number), operation: work)
    }

    func sleep(until time: Duration) async throws {
        guard usesRealTime, let curl else { return try await stopwatch.sleep(until: time) }
        try await curl.sleep(for: time - stopwatch.elapsed)
    }
    #else
    init(of workload: Workload) { stopwatch = Stopwatch(workload.client.clock) }

    var lendsThreads: Bool { false }
    var threadCount: Int { 1 }
    var threadTimes: [Duration] { [] }

    func setGathersArrivals(_ isOn: Bool) {}

    func start(onThread number: Int, in group: inout Tasks, _ work: @escaping @Sendable () async throws -> Void)
        async throws
    {
        group.addTask(operation: work)
    }

    func sleep(until time: Duration) async throws { try await stopwatch.sleep(until: time) }
    #endif

    var now: Duration { stopwatch.elapsed }

    /// Waits until an operation is due.
    func wait(for slot: Schedule.Slot, of schedule: Schedule) async throws {
        guard let due = slot.due else { return }
        defer { schedule.noteStart() }
        if due > now { try await sleep(until: due) }
    }
}
