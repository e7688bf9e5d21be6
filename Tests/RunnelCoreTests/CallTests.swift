import RunnelTesting
import TestSupport
import Testing

@testable import RunnelCore

struct CallTests {
    private static let date: String = "Tue, 09 Mar 2021 08:07:06 GMT"
    private static let unixTime: Int = 1_615_277_226

    private func refusal(_ status: HTTPStatus, _ headers: Headers = [:]) -> HTTPError {
        .server(ServerFailure(head: ResponseHead(status: status, headers: headers)))
    }

    /// The wait in seconds before a GET's first retry, where the backoff alone would give 77.
    private func wait(after status: HTTPStatus, _ headers: Headers = [:]) -> Double? {
        let request = Request.get("http://a.test/")
        var call = Call(policy: RetryPolicy(backoff: Backoff(initial: .seconds(77)) { 0 }), clock: ManualClock())
        return call.takeRetry(after: refusal(status, headers), sending: request).map {
            ($0.inSeconds * 100).rounded() / 100
        }
    }

    @Test func theRetriedStatuses() {
        let retried = (100...599).filter { wait(after: HTTPStatus($0)) != nil }
        #expect(retried == [408, 429, 500, 502, 503, 504] + (520...529))
    }

    @Test func noRetryStartsAfterThePolicysTimeLimit() {
        let clock = ManualClock()
        var policy = RetryPolicy(limit: 100)
        policy.timeLimit = .seconds(10)
        let request = Request.get("http://a.test/")
        let call = Call(policy: policy, clock: clock)
        clock.advance(by: .seconds(9))
        #expect(call.allowsRetry(after: refusal(503), sending: request))
        #expect(!call.allowsRetry(after: refusal(503, [.retryAfter: "2"]), sending: request))
        clock.advance(by: .seconds(1))
        #expect(!call.allowsRetry(after: refusal(503), sending: request))
    }

    @Test func a403IsRetriedOnlyAsARateLimit() {
        #expect(wait(after: 403, [.retryAfter: "2"]) == 2)
        #expect(wait(after: 403, ["X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3"]) == 3)
        #expect(wait(after: 403, ["X-RateLimit-Remaining": "0"]) == nil)
        #expect(wait(after: 403, ["X-RateLimit-Remaining": "59", "X-RateLimit-Reset": "3"]) == nil)
        var policy = RetryPolicy()
        policy.statuses = [503]
        #expect(!policy.retries(ResponseHead(status: 403, headers: [.retryAfter: "2"])))
    }

    @Test func theFirstHeaderThatCanBeReadGivesTheWait() {
        var headers: Headers = [
            "retry-after-ms": "700", .retryAfter: "1.5", "RateLimit": "\"api\";r=0;t=3", "RateLimit-Reset": "4",
            "X-RateLimit-Reset": "5.25",
        ]
        for (field, expected) in zip(headers, [0.7, 1.5, 3, 4, 5.25]) {
            #expect(wait(after: 429, headers) == expected)
            headers[field.name] = "soon"
        }
        #expect(wait(after: 429, headers) == 77)
        #expect(wait(after: 503, ["X-RateLimit-Reset": "5"]) == 77)
    }

    @Test func timesCountFromTheServersDate() {
        #expect(wait(after: 503, [.date: Self.date, .retryAfter: "Tue, 09 Mar 2021 08:07:36 GMT"]) == 30)
        #expect(wait(after: 429, [.date: Self.date, "X-RateLimit-Reset": "\(Self.unixTime + 9)"]) == 9)
        #expect(wait(after: 429, [.date: Self.date, "X-RateLimit-Reset": "\(Self.unixTime + 9)500"]) == 9.5)
        #expect(wait(after: 429, [.date: Self.date, "RateLimit-Reset": "\(Self.unixTime - 9)"]) == 0)
    }

    @Test func theExhaustedQuotaGivesTheWait() {
        #expect(wait(after: 429, ["RateLimit": #""day";r=9;t=200, "hour";r=0;t=40, "burst";r=0;t=1"#]) == 40)
    }

    @Test(arguments: ["-1", "nan", "inf", "0x10", "1e9", "1.2.3", ".", ""])
    func anOddNumberIsIgnored(text: String) {
        #expect(wait(after: 429, ["retry-after-ms": text, .retryAfter: text, "X-RateLimit-Reset": text]) == 77)
    }

    @Test(arguments: [HeaderName.retryAfter, "retry-after-ms", "RateLimit-Reset", "X-RateLimit-Reset"])
    func aWaitPastTheLimitIsNoRetry(name: HeaderName) {
        #expect(wait(after: 429, [name: "400000"]) == nil)
        #expect(wait(after: 429, [name: String(repeating: "9", count: 400)]) == nil)
    }

    @Test func theDeadlineEndsAWaitEvenIfItsLimitIsKnownLate() async throws {
        let clock = ManualClock()
        var request = Request.get("http://a.test/")
        request.startDeadlineOfUnknownLimit(on: clock)
        let call = Call(policy: request.startJob(retrying: RetryPolicy(), on: clock), clock: clock)
        clock.advance(by: .seconds(4))
        var attempt = request
        attempt.options.totalTimeout = .seconds(10)
        attempt.startDeadline(on: clock)
        let waiting = Task { [request] in
            var call = call
            try await call.waitToRetry(after: refusal(503, [.retryAfter: "60"]), sending: request)
        }
        #expect(try await clock.advanceToNextWake() == .seconds(6))
        #expect(await thrown { try await waiting.value }?.text.includes("longer than 10 s") == true)
    }

    /// Invariants: never more than the limit between two signs of progress; a permanent failure is never retried; the
    /// server's wait is never cut short; and a connection that brought nothing is never repeated at once.
    @Test(arguments: 0..<200)
    func randomHistoriesKeepTheRules(seed: Int) {
        var random = SeededRandom(seed: seed)
        let isStream = random.pick([true, false])
        let policy = RetryPolicy(
            limit: random.number(0...4), backoff: Backoff(initial: random.pick([.zero, .seconds(1)])))
        var request = Request.get("http://a.test/")
        var call =
            isStream
            ? Call(connecting: &request, reconnects: true, policy: policy, clock: ManualClock())
            : Call(policy: policy, clock: ManualClock())
        var retries = 0
        var hasJustProgressed = false
        for _ in 0..<100 {
            let asked = random.number(0...9)
            call.reconnectionTime = random.pick([nil, .zero, .seconds(2)])
            switch random.number(0...4) {
            case 0:
                call.recordOpen()
                call.recordProgress()
                retries = 0
                hasJustProgressed = true
            case 1:
                let permanent = random.pick([refusal(404), .protocolViolation("Odd."), .invalidRequest("Bad.")])
                #expect(call.takeRetry(after: permanent, sending: request) == nil)
            case let way:
                let error = way == 2 ? refusal(503, [.retryAfter: "\(asked)"]) : .connectionLost("Lost.")
                let delay = call.takeRetry(after: error, sending: request)
                #expect((delay != nil) == (retries < policy.limit))
                guard let delay else { continue }
                #expect(way != 2 || delay >= .seconds(asked))
                #expect(!isStream || hasJustProgressed || delay > .milliseconds(99))
                #expect(delay <= policy.backoff.maximum * 1.25)
                retries += 1
                hasJustProgressed = false
            }
        }
    }
}
