import Glibc
import RunnelCore
import RunnelTesting
import TestSupport
import Testing

struct BenchCommandTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    @Test(arguments: ["http", "sse", "download", "upload", "ws"])
    func eachKindRunsAgainstItsOwnServer(kind: String) async throws {
        let result: Child.Result = try await shell.run(
            "bench", kind, "--count", "2", "--size", "1k", "--format", "json", "--html", "r.html")
        #expect(
            try result.code == 0 && result.output.text.hasPrefix("{\"completed\":2,\"errors\":0,")
                && shell.scratch.text("r.html").includes("<svg"))
    }

    @Test func itRaisesItsDescriptorLimitAndReportsAfterCtrlC() async throws {
        let server: LoopbackServer = try LoopbackServer(.events([]).fault(.stall, at: .end))
        let child: Child = try shell.start(
            script: "ulimit -Sn 40 && exec runnel bench sse $1 -c 80 --duration 1h", [server.url("/")])
        try await waitUntil("all are connected") { server.requests.count == 80 }
        let result: Child.Result = try await child.finish(signal: SIGINT)
        #expect(result.code == 130 && result.output.text.includes("errors       0"))
    }
}
