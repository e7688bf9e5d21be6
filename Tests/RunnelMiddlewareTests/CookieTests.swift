import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelMiddleware

struct CookieTests {
    private func set(_ headers: [String], from url: String, in jar: CookieJar) async throws {
        let stub = StubTransport(headers: headers.reduce(into: [:]) { $0.append(.setCookie, $1) })
        _ = try await stub.client(jar).text(url)
    }

    private func sent(to url: String, from jar: CookieJar) async throws -> String? {
        try await StubTransport { Response(body: Data($0.headers[.cookie] ?? "")) }.client(jar).text(url)
    }

    @Test(arguments: [
        ("a=1", "https://www.site.test/dir/x", true), ("a=1", "https://www.site.test/dir", true),
        ("a=1", "https://www.site.test/dirt", false),
        ("a=1", "https://www.site.test/", false), ("a=1; PATH=/", "http://WWW.site.test:81", true),
        ("a=1; Path=/", "https://sub.www.site.test/", false),
        ("a=1; Path=/; Domain=.Site.test", "https://x.site.test/", true),
        ("a=1; Path=/; Domain=site.test", "https://notsite.test/", false),
        ("a=1; Path=/; Domain=other.test", "https://other.test/", false),
        ("a=1; Path=/; Domain=test", "https://other.test/", false),
        ("a=1; Path=/; Secure", "http://www.site.test/", false),
        ("a=1; Path=/; Max-Age=0", "https://www.site.test/", false),
        (
            "a=1; Path=/; Max-Age=99999999999999999999; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
            "https://www.site.test/", true
        ),
        ("a=1; Path=/; Expires=Thu, 01-Jan-98 00:00:00 GMT", "https://www.site.test/", false),
        ("a=1; Path=/; Expires=never", "https://www.site.test/", true),
        ("__Host-a=1; Path=/; Secure; Domain=site.test", "https://www.site.test/", false),
        ("__Secure-a=1; Path=/", "https://www.site.test/", false),
        ("a; Path=/", "https://www.site.test/", false), ("a=1\t2; Path=/", "https://www.site.test/", false),
    ])
    func scope(header: String, url: String, isSent: Bool) async throws {
        let jar = CookieJar()
        try await set([header], from: "https://www.site.test/dir/page", in: jar)
        #expect(try await sent(to: url, from: jar) == (isSent ? "a=1" : ""))
    }

    @Test(arguments: [
        ("shop.co.uk", "co.uk", false), ("shop.co.uk.", "co.uk.", false), ("me.github.io", "github.io", false),
        ("me.s3.amazonaws.com", "amazonaws.com", false), ("www.shop.co.uk", "shop.co.uk", true),
        ("www.me.github.io", "me.github.io", true), ("www.go.de", "go.de", true),
    ])
    func aCookieForAPublicSuffixIsNotStored(host: String, domain: String, isStored: Bool) async throws {
        let jar = CookieJar()
        try await set(["a=1; Domain=\(domain)"], from: "https://\(host)/", in: jar)
        #expect(jar.cookies.map(\.domain) == (isStored ? [domain] : []))
    }

    @Test(arguments: [("uk", false), ("co.uk", true)])
    func withoutTheListOnlyADomainWithoutADotIsRefused(domain: String, isStored: Bool) {
        let cookie = Cookie(
            header: "a=1; Domain=\(domain)", from: Target("https://shop.co.uk"), now: Date(), suffixes: nil)
        #expect((cookie != nil) == isStored)
    }

    @Test func registriesAndAddressesHaveNoSubdomains() async throws {
        let jar = CookieJar()
        try await set(["a=1; Domain=co.uk"], from: "https://shop.co.uk/", in: jar)
        try await set(["a=1; Domain=0.0.1"], from: "http://127.0.0.1/", in: jar)
        #expect(jar.cookies.isEmpty)
    }

    @Test func orderReplacementAndExpiry() async throws {
        let time = Locked(Date())
        let jar = CookieJar(capacity: 3) { time.current }
        try await set(
            ["pushed=out", "a=1", "b=2; Max-Age=10", "deep=3; Path=/x", "a=4"], from: "https://s.test/", in: jar)
        #expect(try await sent(to: "https://s.test/x", from: jar) == "deep=3; a=4; b=2")
        time.withLock { $0 += 10 }
        try await set(["a=; Max-Age=-1"], from: "https://s.test/", in: jar)
        #expect(try await sent(to: "https://s.test/x", from: jar) == "deep=3")
    }

    @Test func aCookieFromARedirectReachesTheNextHop() async throws {
        let server = try LoopbackServer(
            .text(status: 302, headers: [.location: "/b", .setCookie: "a=1"]), .text())
        _ = try await server.client(.cookies()).data(for: .get("/", headers: [.cookie: "own=0"]))
        #expect(server.requests.map { $0.headers[.cookie] } == ["own=0", "own=0; a=1"])
    }

    @Test func filesAreReadAsExportersSaveThemAndWrittenInFormatOne() async throws {
        let scratch = try Scratch()
        let exported =
            "\u{FEFF}# HTTP Cookie File\r\n\r\n#HttpOnly_.S.test\ttrue\t/\tTRUE\t4000000000.25\ta\tx y\r\ns.test FALSE / FALSE 0 b 2\r\n"
            + "s.test\tFALSE\t/\tFALSE\t0\tempty\r\ns.test\tFALSE\t/\tFALSE\t1\told\t1"
        let jar = try CookieJar(path: scratch.write("jar", exported))
        try await set(["c=3"], from: "https://s.test/", in: jar)
        let saved = """
            # Netscape HTTP Cookie File
            # Runnel cookie jar, format 1

            #HttpOnly_.s.test\tTRUE\t/\tTRUE\t4000000001\ta\tx y
            s.test\tFALSE\t/\tFALSE\t0\tb\t2
            s.test\tFALSE\t/\tFALSE\t0\tempty\t
            s.test\tFALSE\t/\tFALSE\t0\tc\t3

            """
        #expect(try scratch.text("jar") == saved && scratch.files == ["jar"])
        #expect(
            try await sent(to: "https://s.test/", from: CookieJar(path: scratch.write("fixture", saved)))
                == "a=x y; b=2; empty=; c=3")
        #expect(
            await thrown { try CookieJar(path: scratch.write("notes", "# fine\nshopping list")) }?.text.includes(
                "line 2") == true)
    }

    @Test func jarsThatShareAFileKeepEachOthersCookies() async throws {
        let scratch = try Scratch()
        let jars = try (0..<8).map { _ in try CookieJar(path: scratch["jar"]) }
        try await withThrowingTaskGroup(of: Void.self) { group in
            for (index, jar) in jars.enumerated() {
                group.addTask { try await set(["c\(index)=1"], from: "https://s.test/", in: jar) }
            }
            try await group.waitForAll()
        }
        // One that gave up waiting for the lock still has its cookie.
        for jar in jars { try await jar.save() }
        #expect(try CookieJar(path: scratch["jar"]).cookies.count == 8)
    }

    @Test(.enabled(if: Installed.has("curl"), "curl is not installed"))
    func curlReadsOurJarAndWeReadItsJar() async throws {
        let scratch = try Scratch()
        let server = try LoopbackServer {
            .text(headers: [.setCookie: "c\($0.index)=1; HttpOnly; Max-Age=99"])
        }
        _ = try await server.client(CookieJar(path: scratch["jar"])).text("/")
        try await Child(script: "curl -b jar -c jar $1", [server.url("/")], in: scratch.root).finish()
        #expect(server.requests.last?.headers[.cookie] == "c0=1")
        #expect(try CookieJar(path: scratch["jar"]).cookies.map(\.name).sorted() == ["c0", "c1"])
    }
}
