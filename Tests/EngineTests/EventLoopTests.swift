import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelCurl

struct EventLoopTests {
    private static func thread() -> pthread_t { pthread_self() }

    @Test func aTaskOnTheLoopStaysThereThroughRequestsSleepsAndChildren() async throws {
        let server = try LoopbackServer { .text($0.path) }
        let engine = CurlTransport.isolated()
        let threads = try await engine.onEventLoop {
            var threads: Set = [Self.thread()]
            for turn in 0..<20 {
                let answer = try await Client(transport: engine).text(server.url("/\(turn)"))
                #expect(answer == "/\(turn)")
                threads.insert(Self.thread())
            }
            try await Task.sleep(for: .milliseconds(1))
            async let child = Self.thread()
            return await threads.union([child, Self.thread()])
        }
        #expect(threads.count == 1 && !threads.contains(Self.thread()))
    }

    @Test func aSocketTableGrowsAndHasNothingForANumberThatIsNoSocket() {
        var table = SocketTable<String>()
        for socket: Int32 in [70, 3, -1] { table[socket] = "\(socket)" }
        #expect(table[3].moveOut() == "3")
        #expect([-1, 3, 4, 70, 71].map { table[$0] } == [nil, nil, nil, "70", nil])
    }

    @Test func aTaskThatKeepsYieldingDoesNotStarveTheSockets() async throws {
        let server = try LoopbackServer(.text("served"))
        let engine = CurlTransport.isolated()
        let answer = Locked<String?>(nil)
        try await engine.onEventLoop {
            async let request = answer.replace(with: Client(transport: engine).text(server.url("/")))
            let stopwatch = Stopwatch()
            while answer.current == nil, stopwatch.elapsed < .seconds(120) { await Task.yield() }
            #expect(answer.current == "served")
            _ = try await request
        }
    }

    @Test func severalLoopsTakeTurnsAndKeepTheirOwnConnections() async throws {
        let server = try LoopbackServer(.text())
        let engine = CurlTransport.isolated { $0.eventLoopCount = 3 }
        let api = Client(baseURL: server.url, transport: engine)
        for _ in 0..<6 { _ = try await api.text("/") }
        try await engine.onEventLoop { for _ in 0..<3 { _ = try await api.text("/") } }
        #expect(server.requests.map(\.connection) == [0, 1, 2, 0, 1, 2, 0, 0, 0])
    }

    @Test(arguments: [0, 1, 3])
    func tasksThatTakeTurnsGetTheirOwnAnswers(loops: Int) async throws {
        let server = try LoopbackServer { .text($0.path) }
        let api = Client(baseURL: server.url, transport: CurlTransport.isolated { $0.eventLoopCount = loops })
        try await withThrowingTaskGroup(of: Void.self) { group in
            for task in 1...3 {
                group.addTask {
                    for turn in 0..<30 * task {
                        let answer = try await api.text("/\(task)/\(turn)")
                        #expect(answer == "/\(task)/\(turn)")
                    }
                }
            }
            try await group.waitForAll()
        }
    }

    @Test func aTaskOutlivesTheLoopThatItRanOn() async throws {
        let engine = CurlTransport.isolated()
        let error = try await engine.onEventLoop {
            await engine.shutdown()
            try await Task.sleep(for: .milliseconds(1))
            return await thrown { try await engine.send(.get("http://a.test/")) }
        }
        #expect(error?.kind == .shutDown)
    }

    @Test func theLoopsThreadBlocksSIGPIPE() async throws {
        let isBlocked = try await CurlTransport.isolated().onEventLoop {
            var blocked = sigset_t()
            pthread_sigmask(SIG_BLOCK, nil, &blocked)
            return sigismember(&blocked, SIGPIPE) == 1
        }
        #expect(isBlocked)
    }

    @Test func shuttingDownEndsTheThreads() async throws {
        let engine = CurlTransport.isolated { $0.eventLoopCount = 2 }
        var folders: Set<String> = []
        for _ in 0..<2 {
            folders.insert(
                try await engine.onEventLoop {
                    try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/thread-self")
                })
        }
        #expect(folders.count == 2 && folders.allSatisfy { FileStatus(path: "/proc/" + $0) != nil })
        await engine.shutdown()
        try await waitUntil("the threads have exited") { folders.allSatisfy { FileStatus(path: "/proc/" + $0) == nil } }
    }

    @Test func anOldLibcurlIsRefusedWithBothVersions() async throws {
        let error = await thrown { try Libcurl.check(Libcurl.Version("7.68.0")) }
        #expect(error?.text == "This system's libcurl is 7.68.0, and Runnel needs 7.81 or later.")
        for version in ["7.81.0", "7.100.1", "8.0.0-DEV"] { try Libcurl.check(Libcurl.Version(version)) }
    }

    @Test func theLibcurlThatWasAskedForIsLoaded() {
        let wanted = ProcessInfo.processInfo.environment["RUNNEL_LIBCURL_VERSION"]
        #expect(
            Libcurl.version >= Libcurl.oldestVersion
                && Libcurl.version.description == wanted ?? Libcurl.version.description)
    }
}
