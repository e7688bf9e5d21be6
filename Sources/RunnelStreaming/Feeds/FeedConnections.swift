import RunnelCore

/// Makes one connection of a feed after another: their requests, and the waits between them.
final class FeedConnections {
    let source: any MessageSource
    private(set) var hasTried: Bool = false
    /// That of the latest connection that has opened.
    private(set) var head: ResponseHead?

    private let plan: FeedPlan
    private var original: Request
    private var call: Call
    /// How the last connection has ended, if another is to follow. `error` is `nil` after a clean end.
    private var loss: (cause: any Error, error: (any Error)?)?
    private var lastError: (any Error)?
    private var isClosed: Bool = false

    init(_ plan: FeedPlan, rules: FeedRules) {
        self.plan = plan
        source = plan.makeSource(rules)
        original = plan.request ?? Request("")
        original.startDeadlineOfUnknownLimit(on: plan.clock)
        call = Call(connecting: &original, reconnects: rules.reconnects, policy: plan.options.retry, clock: plan.clock)
    }

    deinit {
        if !isClosed { report(.closed) }
    }

    var identity: FeedIdentity? {
        plan.request.map { FeedIdentity($0.target, without: plan.options.positionParameter) }
    }

    /// Why no connection has opened; `nil` if one has, or if none is needed.
    var failureToOpen: (any Error)? {
        guard head == nil, plan.request != nil else { return nil }
        let reason = "The stream had not opened after \((plan.options.duration ?? .zero).asText)."
        return lastError ?? HTTPError.transport(TransportFailure(.timeout, reason, cause: .feedDuration))
    }

    /// Encodes the request's body, and returns what that asks of the answer.
    func prepare() async throws -> Question {
        try original.encodeBody()
        return plan.options.checksErrors == false ? Question() : try await Question(in: original.body)
    }

    /// Whether a wait comes before the next connection.
    var mustWait: Bool { loss != nil }

    func wait() async throws {
        guard let (cause, error) = loss.moveOut() else { return }
        try await call.waitToRetry(after: cause, sending: original) { report(.waiting(delay: $0, error: error)) }
    }

    func open(from position: FeedPosition?) async throws -> ResponseHead {
        let request = try request(from: position)
        hasTried = true
        report(.connecting)
        let head = try await source.open(request, from: position)
        self.head = head
        call.recordOpen()
        report(.open(head))
        return head
    }

    /// Returns whether the retry policy allows another connection.
    func connectionEnded(_ end: Batch.End, hasProgressed: Bool) -> Bool {
        call.reconnectionTime = source.reconnectionTime
        if hasProgressed { call.recordProgress() }
        var error: (any Error)?
        if case .failed(let failure) = end { error = failure }
        lastError = error
        let failure = error ?? HTTPError.connectionLost("The server ended the stream.")
        guard plan.request != nil, let cause = source.causeToReconnect(after: judged(failure)),
            call.allowsRetry(after: cause, sending: original)
        else { return false }
        loss = (cause, error)
        return true
    }

    func close(after ending: FeedEnding?) async throws {
        isClosed = true
        defer { report(.closed) }
        try await source.close(after: ending)
    }

    /// A first failure of the caller's own more likely means that something is set up wrongly.
    private func judged(_ failure: any Error) -> any Error {
        failure is any TransientError && head != nil ? HTTPError.connectionLost("\(failure)") : failure
    }

    private func request(from position: FeedPosition?) throws -> Request {
        var request = original
        guard let position else { return request }
        if let resume = plan.resumption?.request {
            request = try resume(original, position)
            request.call.retrier = .job
            request.call.deadline = original.call.deadline
        } else if let name = plan.options.positionParameter {
            request.target = request.target.setting(parameter: name, to: position.text)
        } else if !plan.sourceSendsPosition {
            request.headers[.lastEventID] = position.text
        }
        return request
    }

    private func report(_ state: StreamState) {
        plan.options.monitor?.note(state)
        plan.options.onStateChange?(state)
    }
}
