import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct ValidationTests {
    private struct Problem: Decodable, Error, Equatable {
        let message: String
    }

    @Test func validatorsRunInOrderOnWhatTheLastOneLeft() async throws {
        let seen: Locked<[Int]> = Locked([])
        let note = Validator { response, _ in
            seen.withLock { $0.append(response.status.code) }
            return .accept
        }
        let api = StubTransport(status: 404).client(
            .validate(note, Validator { _, _ in .replace(RawResponse(data: Data("[]"))) }, note))
        #expect(try await api.text("/") == "[]" && seen.current == [404, 200])
    }

    @Test func errorBodiesBecomeTheUsersType() async throws {
        let validation: BuiltInMiddleware = .validate(
            .errorBody(Problem.self), .embeddedError(in: [String: Problem].self) { $0["error"] })
        func outcome(_ status: HTTPStatus, _ body: String) async -> (any Error)? {
            await thrown { try await StubTransport(status: status, body: body).client(validation).text("/") }
        }
        #expect(await outcome(400, #"{"message":"no"}"#) as? Problem == Problem(message: "no"))
        #expect(await outcome(200, #"{"error":{"message":"hidden"}}"#) as? Problem == Problem(message: "hidden"))
        #expect(await outcome(502, "<html>")?.server?.body.text == "<html>")
        #expect(await outcome(200, #"{"message":"fine"}"#) == nil)
    }

    @Test func retriesWaitAndAreCapped() async throws {
        let clock = ManualClock()
        let server = try LoopbackServer(.text("pending"))
        let api = server.client(
            .validate(Validator { _, _ in .retry(after: .seconds(5)) }, maxRetries: 2), clock: clock)
        async let error = thrown { try await api.text("/") }
        #expect(try await [clock.advanceToNextWake(), clock.advanceToNextWake()] == [.seconds(5), .seconds(5)])
        #expect(await error?.server?.body.text == "pending" && server.requests.count == 3)
    }

    @Test(arguments: [true, false])
    func aLoginComesFirstAndIsNotValidated(succeeds: Bool) async throws {
        let server = try LoopbackServer { request in
            if request.path == "/login", succeeds { return .text(headers: [.setCookie: "in=1"]) }
            return request.headers.contains(.cookie) ? .text("welcome") : .text(status: 403)
        }
        let login = Validator { response, _ in
            response.status == 403 ? .retryAfterSending(.post("/login")) : .accept
        }
        let text = try? await server.client(.cookies(), .validate(login)).text("/me")
        #expect(
            text == (succeeds ? "welcome" : nil)
                && server.requests.map(\.path) == ["/me", "/login"] + (succeeds ? ["/me"] : []))
    }

    @Test func aValidatorsOwnCallsDoNotRecurse() async throws {
        let box: Locked<Client?> = Locked(nil)
        let stub = StubTransport()
        let api = stub.client(
            .validate(
                Validator { _, _ in
                    _ = try await box.current?.text("/audit")
                    return .accept
                }))
        box.replace(with: api)
        _ = try await api.text("/")
        #expect(stub.requests.count == 2)
        box.replace(with: nil)
    }

    @Test func aStreamIsNeitherSwallowedNorKeptFromReconnecting() async throws {
        let server = try LoopbackServer(
            .text(#"{"message":"busy"}"#, status: 503), .events(["data: a\n\n"]).fault(.stall, at: .end))
        let feed = server.client(
            .validate(.errorBody(Problem.self)), .deduplicate(), .cache(), .retry()
        )
        .events(for: .get("/"), options: StreamOptions(retry: .quick(1)))
        #expect(try await feed.first { _ in true }?.data == "a")
    }
}
