import RunnelCore
import RunnelTesting
import TestSupport
import Testing

struct TargetTests {
    @Test(arguments: [
        ("https://a.test/v1", "/items", "https://a.test/v1/items"),
        ("https://a.test/v1/", "items/", "https://a.test/v1/items/"),
        ("https://a.test/v1//", "//items", "https://a.test/v1/items"),
        ("https://a.test", "items", "https://a.test/items"),
        ("https://a.test/v1", "", "https://a.test/v1"),
        ("https://a.test/v1?key=1&lang=en", "/x?lang=de&n=2", "https://a.test/v1/x?key=1&lang=de&n=2"),
        ("https://a.test/v1?key=1", "/x", "https://a.test/v1/x?key=1"),
        ("https://a.test/v1?key=1", "http://b.test/y", "http://b.test/y"),
        ("https://a.test", "/go?to=http://b.test/", "https://a.test/go?to=http://b.test/"),
    ])
    func pathJoinsTheBase(base: String, path: String, expected: String) async throws {
        let stub = StubTransport()
        _ = try await stub.client(base: base).data(for: .get(path))
        #expect(stub.requests.first?.target.text == expected)
    }

    @Test func validTextIsKeptAndTheRestIsEscaped() {
        let signed = "https://a.test/a%20b/../c%2fd?sig=x%2By+z&list[0]=|"
        #expect(Target(signed).text == signed)
        #expect(Target("http://a.test/é b?q=ü #top").text == "http://a.test/%C3%A9%20b?q=%C3%BC%20")
        #expect(Target("http://a.test/x?\u{301}y").query == "%CC%81y")
    }

    @Test func queryValuesSurvive() {
        let request: Request = .get("/s?a=1", query: ["q": "c++ & more", "skipped": nil, "t": "1", "t": "2"])
        #expect(request.target.text == "/s?a=1&q=c%2B%2B%20%26%20more&t=1&t=2")
    }

    @Test func interpolatedComponentStaysOneComponent() {
        #expect("/users/\(component: "a/b?c#d")/\(component: "..")/\(component: 7)" == "/users/a%2Fb%3Fc%23d/%2E%2E/7")
    }

    @Test(
        arguments: [
            ("c", "http://h.test/a/c"), ("./", "http://h.test/a/"), ("../../../x", "http://h.test/x"),
            ("/x/./y/..", "http://h.test/x/"), ("?n=2", "http://h.test/a/b?n=2"), ("#f", "http://h.test/a/b?n=1"),
            ("//o.test:81/x", "http://o.test:81/x"), ("HTTPS://o.test", "https://o.test"),
            ("é x", "http://h.test/a/%C3%A9%20x"),
            ("file:///etc/passwd", nil), ("ftp://h.test/", nil), ("mailto:a@h.test", nil), ("http://", nil),
        ] as [(String, String?)])
    func referencesResolve(reference: String, expected: String?) {
        #expect(Target("http://h.test/a/b?n=1").resolving(Array(reference.utf8))?.text == expected)
    }

    @Test(arguments: [
        "/no/base", "file:///etc/passwd", "gopher://h.test", "http://", "http://h.test:0/", "http://h.test:65536/",
        "http://h.test:x/", "http://h .test/", "http://[::1/", "http://h.test\\x/", "http://h.test/a\r\nB: 1",
        "http://h.test/?\0",
    ])
    func badURLsAreRefusedBeforeSending(url: String) async {
        let stub = StubTransport()
        #expect(await thrown { try await stub.client(base: nil).text(url) }?.kind == .invalidRequest)
        #expect(stub.requests.isEmpty)
    }

    @Test func originsIgnoreCaseAndDefaultPorts() {
        #expect(Target("HTTP://Host.test/a").origin == Target("http://u:p@host.test:80").origin)
        #expect(Target("http://host.test").origin != Target("https://host.test").origin)
        #expect(Target("http://[::1]:8080/").origin?.host == "[::1]")
    }

    @Test func descriptionsHoldNoSecrets() {
        #expect("\(Target("https://me:pw@h.test/a?sig=s3&bare"))" == "https://h.test/a?sig=<redacted>&<redacted>")
        let headers: Headers = [
            .authorization: "s3", "X-Api-Key": "s3", .setCookie: "s3", .location: "/a?k=s3",
            "Link": "</a?k=s3>; rel=next, </b?k=s3>", "X-Functions-Key": "s3", .accept: "*/*",
        ]
        #expect(!headers.description.includes("s3") && headers.description.includes("*/*"))
    }

    /// The expected names are what Python's `punycode` codec gives for the mapped labels.
    @Test(arguments: [
        ("Bücher.example", "xn--bcher-kva.example"),
        ("bu\u{308}cher.example", "xn--bcher-kva.example"),
        ("b%C3%BCcher.example", "xn--bcher-kva.example"),
        ("ﬁ.test", "fi.test"),
        ("straße.test", "xn--strae-oqa.test"),
        ("ПОЧТА-речная.тест", "xn----7sbbt4bcglp3cf2h.xn--e1aybc"),
        ("小川のせせらぎ。ｔｅｓｔ", "xn--x8jzaa8exg689yowc.test"),
        ("ru\u{AD}nnel🌊.test", "xn--runnel-nk34e.test"),
    ])
    func anInternationalHostBecomesPunycode(host: String, expected: String) {
        #expect(Target("https://me@\(host):8443/é").text == "https://me@\(expected):8443/%C3%A9")
        #expect(Target("http://a.test/").resolving(Array("//\(host)/".utf8))?.origin?.host == expected)
    }

    @Test(arguments: [
        "a／b.test", "é%2Fa.test", "é%00.test", "a＠é.test", "é\u{202E}a.test", "é\u{A0}.test",
        String(repeating: "é", count: 60) + ".test",
    ])
    func aHostThatCannotBeConvertedIsRefused(host: String) {
        #expect(Target("http://\(host)/").origin == nil)
    }
}
