import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Time limits, signals and descriptors, and what the command says of a server.
struct LimitTests {
    /// Each waits for ever, and for something other than the network.
    private static let blockedCommands: [String] = [
        "request $1 -o fifo", "request $1 --data-binary @fifo", "request $1 -H @fifo", "download --input-file fifo",
        "download $1 --checksums fifo", "upload $1 -T fifo", "sse $1 -o fifo", "request $1 --cookie-jar fifo",
    ]

    private let shell: Shell
    private let server: LoopbackServer

    init() throws {
        shell = try Shell()
        server = try LoopbackServer(.text("ok"))
        #expect(mkfifo(shell.scratch["fifo"], 0o600) == 0)
    }

    @Test(arguments: blockedCommands)
    func theTimeLimitEndsACommandThatIsBlocked(words: String) async throws {
        let result = try await shell.run(script: "exec runnel \(words) --max-time 0.2", server.url("/"))
        #expect(result.fails(28, saying: "--max-time"), "\(result.errors)")
    }

    @Test func theTimeLimitIsForAWholeList() async throws {
        let slow = try LoopbackServer(.data(Data(count: 100)).throttled(bytesPerSecond: 500))
        let urls = (0..<100).map { slow.url("/\($0)") }
        let result = try await shell.start(["download", "--jobs", "1", "--max-time", "0.5"] + urls).finish()
        #expect(result.fails(28, saying: "--max-time") && slow.requests.count < 10)
    }

    @Test func aListThatIsStoppedStillNamesItsFailures() async throws {
        let mixed = try LoopbackServer(.text(status: 404), .text().fault(.stall, at: .head(after: 0)))
        let child = try shell.start(["download", "--jobs", "1", mixed.url("/absent"), mixed.url("/slow")])
        try await waitUntil("the second is asked for") { mixed.requests.count == 2 }
        #expect(try await child.finish(signal: SIGTERM).fails(143, saying: "/absent: The reply"))
    }

    @Test func aSignalEndsACommandWhoseOutputIsBlocked() async throws {
        let large = try LoopbackServer(.data(Data(count: 4 << 20)))
        let reader = try File(shell.scratch["fifo"], .update)
        let child = try shell.start(script: "exec runnel request $1 >fifo", [large.url("/")])
        _ = try await Blocking.run { try reader.read(upTo: 1) }
        #expect(try await child.finish(signal: SIGTERM).code == 143)
        withExtendedLifetime(reader) {}
    }

    @Test func theTokenCommandDoesNotOutliveTheCommand() async throws {
        let child = try shell.start(["request", server.url("/"), "--token-command", "echo $$ >pid; exec sleep 600"])
        try await waitUntil("it runs") { (try? shell.scratch.text("pid"))?.hasSuffix("\n") == true }
        let status = "/proc/\(try shell.scratch.text("pid").dropLast())/stat"
        #expect(try await child.finish(signal: SIGINT).code == 130)
        try await waitUntil("it has been killed") {
            (try? File(status, .read).readAll(limit: 4096).text.includes(") Z ")) ?? true
        }
    }

    @Test(arguments: [4, 6, 12, 16, 17, 18, 20, 24])
    func runningOutOfDescriptorsIsAMessage(limit: Int) async throws {
        let urls = (0..<12).map { "http://localhost:\(server.port)/\($0)" }
        let result = try await shell.start(
            script: "ulimit -n \(limit); exec runnel download --jobs 12 --retry 0 \"$@\"", urls
        ).finish()
        #expect(
            result.code == 0 || ([7, 23, 26].contains(result.code) && result.errors.includes("too many open files")),
            "\(result.errors)")
    }

    /// Dispatch crashes if it cannot open a file, so a busy command must never take the last descriptors.
    @Test func theLastDescriptorsAreNeverTaken() async throws {
        let silent = try LoopbackServer(.text().fault(.stall, at: .head(after: 0)))
        let urls = (0..<40).map { silent.url("/\($0)") }
        // What it inherits from the test runner would use up its share.
        let script = """
            for number in {3..31}; do eval "exec $number>&-"; done
            ulimit -n 32
            exec runnel download --jobs 40 --retry-delay 600 "$@" 2>&1
            """
        let child = try shell.start(script: "exec bash -c \"$@\"", [script, "bash"] + urls)
        try await waitUntil("each is connected or waiting") {
            silent.requests.count + child.output.text.pieces(between: "\n").count { $0.includes("too many open") } == 40
        }
        let open = try FileManager.default.contentsOfDirectory(atPath: "/proc/\(child.id)/fd")
        // It may have inherited some from past its limit.
        #expect(open.count { Int($0) ?? 0 < 32 } < 32 && silent.requests.count > 0, "\(child.output.text)")
    }

    /// A WebSocket without TLS duplicates its socket, and that must not take them either.
    @Test func socketsLeaveTheLastDescriptorsToo() async throws {
        let silent = try LoopbackServer { .webSocket(for: $0) { peer in while try peer.receive() != nil {} } }
        // The benchmark checks its connections against the limit, but cannot know of these 90 open files.
        let script = """
            for number in {3..127}; do eval "exec $number>&-"; done
            for number in {10..99}; do eval "exec $number</"; done
            ulimit -n 128
            exec runnel bench ws "$1" -c 40 --threads 1 --duration 600 2>&1
            """
        let child = try shell.start(script: "exec bash -c \"$@\"", [script, "bash", silent.url("/")])
        try await waitUntil("the first line of progress") { child.output.text.includes("errors") }
        let open = try FileManager.default.contentsOfDirectory(atPath: "/proc/\(child.id)/fd")
        #expect(open.count { Int($0) ?? 0 < 128 } < 128 && silent.requests.count > 0, "\(child.output.text)")
    }

    @Test func aFewLowDescriptorsDoNotPassForPlenty() async throws {
        let script = """
            ulimit -n 1024
            for number in {3..9}; do eval "exec $number>&-"; done
            for number in {10..1023}; do eval "exec $number</"; done
            exec runnel request "$1"
            """
        let server = try LoopbackServer(.text("ok"))
        let result = try await shell.run(script: "exec bash -c \"$@\"", script, "bash", server.url("/"))
        #expect(result.fails(7, saying: "ulimit -n") && server.requests.isEmpty)
    }

    @Test func aServersTextStartsNoLine() async throws {
        let forged = "bye\r\nrunnel: All is well.\n> GET /"
        let forging = try LoopbackServer { request in
            switch request.path {
            case "/ws": .webSocket(for: request) { try $0.close(CloseFrame(code: 4000, reason: forged)) }
            case "/sse": .events(["event: error\ndata: bye\ndata: runnel: All is well.\n\n"])
            default: .text(forged, status: 400)
            }
        }
        for words in [
            "ws $1/ws", "request $1", "sse $1/sse --fail-event error", "sse $1/sse --no-reconnect --select .a",
        ] {
            let lines = try await shell.run(script: "runnel \(words)", forging.url("")).errors.pieces(between: "\n")
            #expect(lines.contains { $0.includes("All is well") }, "\(words)")
            #expect(!lines.contains { $0.hasPrefix("runnel: All") || $0.hasPrefix(">") }, "\(words)")
        }
    }

    @Test func aMarkedHeaderIsHiddenAndStaysHome() async throws {
        let home = try LoopbackServer(.redirect(to: server.url("/")))
        let result = try await shell.run(
            "request", home.url("/"), "-v", "-H", "X-Tenant: s3", "--secret-header", "x-tenant")
        #expect(result.code == 0 && result.errors.includes("> X-Tenant: <redacted>\n") && !result.errors.includes("s3"))
        #expect([home, server].map { $0.requests.first?.headers["X-Tenant"] } == ["s3", nil])
    }
}
