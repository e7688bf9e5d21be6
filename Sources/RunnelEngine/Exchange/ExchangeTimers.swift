import RunnelCore

/// The connect, idle and total limits of one exchange, as times on the watchdog's clock.
struct ExchangeTimers {
    struct Limit {
        let cause: TransportFailure.Cause
        let time: Duration
    }

    var isIdleTimerPaused: Bool = false

    private var connectBy: Duration
    /// `nil` between the requests of a bare connection.
    private var finishBy: Duration?
    private let totalLimit: Duration
    private let idleLimit: Duration
    private var lastActivity: Duration

    init(_ request: Request, now: Duration) {
        connectBy = now + request.options.connectLimit
        totalLimit = (request.call.deadline?.remaining ?? request.options.totalTimeout ?? .never).clamped
        finishBy = now + totalLimit
        idleLimit = max(request.idleLimit, .milliseconds(1))
        lastActivity = now
    }

    mutating func noteActivity(at now: Duration) { lastActivity = max(lastActivity, now) }

    mutating func restartTotalLimit(at now: Duration) { finishBy = now + totalLimit }

    mutating func stopTotalLimit() { finishBy = nil }

    /// Takes time in which the process was not running out of the connect and idle limits. The total limit is wall time.
    mutating func ignoreSuspension(_ pause: Duration, now: Duration) {
        connectBy += pause
        noteActivity(at: min(lastActivity + pause, now))
    }

    /// The earliest that a limit could pass, whatever happens next. Only time spent awaiting the peer is silence.
    func nextLimit(now: Duration, isConnected: Bool, isAwaited: Bool) -> Limit {
        let isSilent = isConnected && isAwaited && !isIdleTimerPaused
        var next = Limit(cause: .idleTimeout, time: (isSilent ? lastActivity : now) + idleLimit)
        if !isConnected, connectBy <= next.time { next = Limit(cause: .connectTimeout, time: connectBy) }
        let finishBy = finishBy ?? now + max(totalLimit, .milliseconds(1))
        return finishBy <= next.time ? Limit(cause: .totalTimeout, time: finishBy) : next
    }
}
