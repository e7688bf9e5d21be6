import RunnelCore
import RunnelTesting
import TestSupport
import Testing

/// Where the command sends credentials, and where it shows them.
struct CredentialFlagTests {
    private static let credentials: [String] = [
        "--bearer s3", "-u me:s3", "-H 'X-Tenant: s3'", "--token-command 'echo s3'",
    ]

    private let shell: Shell
    private let home: LoopbackServer
    private let other: LoopbackServer

    init() throws {
        shell = try Shell()
        home = try LoopbackServer(.text("a"))
        other = try LoopbackServer(.text("b"))
        try shell.scratch.write("list", "\(home.url("/a"))\n\(other.url("/b"))\n")
    }

    private func gotCredentials(_ server: LoopbackServer) -> [Bool] {
        server.requests.map { $0.headers.contains(.authorization) || $0.headers.contains("X-Tenant") }
    }

    @Test(arguments: credentials)
    func aListOfSeveralOriginsNeedsABase(flags: String) async throws {
        let result = try await shell.run(script: "runnel download --input-file list \(flags)")
        #expect(result.fails(2, saying: home.url("")) && result.errors.includes(other.url("")))
        #expect(home.requests.isEmpty && other.requests.isEmpty)
    }

    @Test func aNetrcsDefaultIsACredentialToo() async throws {
        try shell.scratch.write(".netrc", "default login me password s3")
        #expect(try await shell.run("download", "--input-file", "list", "--netrc").fails(2, saying: "--base"))
    }

    @Test func a401OfAnotherOriginSaysWhatWasKeptFromIt() async throws {
        let away = try LoopbackServer(.text(status: 401))
        let door = try LoopbackServer(.redirect(to: away.url("/")))
        #expect(try await shell.run("request", door.url("/"), "--bearer", "s3").fails(22, saying: "--location-trusted"))
    }

    @Test(arguments: credentials)
    func onlyTheBaseGetsAListsCredentials(flags: String) async throws {
        let result = try await shell.run(script: "runnel download --input-file list --base $1 \(flags)", home.url("/"))
        #expect(result.code == 0 && gotCredentials(home) == [true] && gotCredentials(other) == [false])
    }

    @Test(arguments: ["--input-file list --location-trusted", "$1 $2"])
    func trustedOrTypedURLsAllGetThem(urls: String) async throws {
        let result = try await shell.run(script: "runnel download \(urls) --bearer s3", home.url("/a"), other.url("/b"))
        #expect(result.code == 0 && gotCredentials(home) == [true] && gotCredentials(other) == [true])
    }

    @Test(arguments: ["request", "sse", "download", "ws", "upload -d a"], credentials)
    func credentialsNeedAScheme(command: String, flags: String) async throws {
        let result = try await shell.run(script: "runnel \(command) api.test/a -x $1 \(flags)", other.url(""))
        #expect(result.fails(2, saying: "https://") && other.connectionCount == 0)
    }

    @Test func loopbackAndRequestsWithoutCredentialsNeedNone() async throws {
        for host in ["localhost", "127.0.0.1"] {
            #expect(try await shell.run("request", "\(host):\(home.port)", "--bearer", "s3").prints("a"))
        }
        #expect(try await shell.run("request", "api.test", "-x", other.url(""), "-H", "Accept: a/b").prints("b"))
    }

    @Test func aPrintedCommandShowsNoSecretOfAFileOrACommand() async throws {
        try shell.scratch.write(".netrc", "machine 127.0.0.1 login me password from-netrc")
        try shell.scratch.write("headers", "X-Key: from-file")
        let script = "runnel request $1 --print-curl --netrc -H @headers --token-command 'touch ran; echo t'"
        let line = try await shell.run(script: script, home.url("/")).output.text
        #expect(line.includes("--netrc") && line.includes("$(touch ran; echo t)") && !line.includes("from-"))
        #expect(!line.includes("--location") && !shell.scratch.files.contains("ran"))
    }

    @Test func aSocketsHeadersStayWithItsOrigin() async throws {
        let socket = try LoopbackServer { request in .webSocket(for: request) { try $0.close() } }
        let door = try LoopbackServer(.redirect(to: socket.url("/")))
        #expect(try await shell.run("ws", door.url("/"), "-H", "X-Tenant: s3").code == 0)
        #expect(gotCredentials(door) == [true] && gotCredentials(socket) == [false])
    }
}
