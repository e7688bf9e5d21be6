import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct ReachabilityTests {
    private static let offline: HTTPError = .transport(TransportFailure(.offline, "No route.", mayHaveBeenSent: false))
    private static let unshare: String = "unshare --map-root-user --net"

    @Sendable private static func canMakeNamespace() async throws -> Bool {
        try await Child(script: "\(unshare) ip link add v0 type veth peer name v1").finish().code == 0
    }

    @Test func aCallWaitsForTheNetworkToComeBack() async throws {
        let watcher: Locked<AsyncThrowingStream<NetworkStatus, any Error>.Continuation?> = Locked(nil)
        let isBack = Gate()
        let stub = StubTransport { _ in
            guard isBack.isOpen else { throw Self.offline }
            return Response(body: Data("ok"))
        }
        let network = Reachability { continuation in
            continuation.yield(NetworkStatus(isReachable: false))
            watcher.replace(with: continuation)
        }
        let waiting: Locked<[HTTPMethod]> = Locked([])
        let api = stub.client(
            .waitForConnectivity(reachability: network) { request in waiting.withLock { $0.append(request.method) } })
        async let data = api.data(for: .post("/")).data
        // Until the reader has taken a status, a new one pushes it out.
        try await waitUntil("the first status has been read") {
            if case .enqueued = watcher.current?.yield(NetworkStatus(isReachable: false)) { true } else { false }
        }
        isBack.open()
        watcher.current?.yield(NetworkStatus(isReachable: true))
        #expect(try await data.text == "ok" && stub.requests.count == 2)
        #expect(waiting.current == [.post])
    }

    @Test(arguments: [true, false])
    func theFailureStandsIfTheNetworkIsThereOrStaysAway(isReachable: Bool) async throws {
        let clock = ManualClock()
        let stub = StubTransport { _ in throw Self.offline }
        var api = stub.client(
            .waitForConnectivity(reachability: Reachability { $0.yield(NetworkStatus(isReachable: isReachable)) }))
        api.clock = clock
        async let error = thrown { [api] in try await api.text("/") }
        if !isReachable { #expect(try await clock.advanceToNextWake() == .seconds(300)) }
        #expect(await error?.kind == .offline && stub.requests.count == 1)
    }

    @Test(.enabled("no network namespace can be made here", canMakeNamespace))
    func netlinkFollowsRoutesAndLinks() async throws {
        try await inProcessOfItsOwn(under: Self.unshare, changeTheNetwork)
    }

    private func changeTheNetwork() async throws {
        // Even loopback is down in a new namespace.
        #expect(await thrown { try await CurlTransport.isolated().send(.get("http://127.0.0.1:9/")) }?.kind == .offline)
        var statuses = Reachability().makeAsyncIterator()
        #expect(try await statuses.next()?.isReachable == false)
        let steps: [(script: String, isReachable: Bool)] = [
            (
                "ip link add v0 type veth peer name v1 && ip link set v0 up && ip link set v1 up && ip route add default dev v0",
                true
            ),
            ("ip link set v1 down", false), ("ip link set v1 up", true), ("ip link set v0 down", false),
        ]
        for (script, isReachable) in steps {
            #expect(try await Child(script: script).finish().code == 0)
            #expect(try await statuses.next()?.isReachable == isReachable)
        }
    }
}
