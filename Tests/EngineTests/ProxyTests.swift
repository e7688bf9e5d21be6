import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelCurl

/// A failure at the proxy names the proxy.
struct ProxyTests {
    private func failure(_ url: String, through proxy: String, clock: any Clock<Duration> = ContinuousClock()) async
        -> String
    {
        let api = Client(transport: CurlTransport.isolated(clock: clock) { $0.route = .proxy(proxy) })
        return await thrown { try await api.text(url) }?.text ?? ""
    }

    @Test(arguments: ["http://origin.test/", "https://origin.test/"])
    func aRefusalOrA407(url: String) async throws {
        let unused = try Socket()
        let asking = try LoopbackServer(.text(status: 407, headers: ["Proxy-Authenticate": "Basic"]))
        for port in [unused.port, asking.port] {
            let text = await failure(url, through: "http://me:s3@127.0.0.1:\(port)")
            #expect(text.includes("he proxy 127.0.0.1:\(port)") && !text.includes("s3"), "\(text)")
        }
        withExtendedLifetime((unused, asking)) {}
    }

    @Test func aProxyThatNeverAnswers() async throws {
        let clock = ManualClock()
        let deaf = try Socket()
        try deaf.startListening()
        async let text = failure("https://origin.test/", through: "127.0.0.1:\(deaf.port)", clock: clock)
        try await waitUntil("it connects") { deaf.hasWaitingConnection && !clock.pendingSleeps.isEmpty }
        clock.advance(by: .seconds(30))
        #expect(await text.includes("the proxy 127.0.0.1:\(deaf.port) for origin.test within 30 s"))
    }

    @Test(
        .enabled(
            if: Installed.has("nginx", "openssl", "tinyproxy"), "nginx, openssl and tinyproxy are not all installed"))
    func aCertificateIsBlamedOnItsOwner() async throws {
        let nginx = try await Nginx()
        let name = Target(nginx.https).peer
        for url in ["http://origin.test/", "https://origin.test/"] {
            #expect(
                await failure(url, through: nginx.https).hasPrefix(
                    "The certificate of the proxy \(name) is not trusted"))
        }
        let proxy = try await Tinyproxy()
        #expect(await failure(nginx.https, through: proxy.url).hasPrefix("The certificate of \(name) is not trusted"))
        withExtendedLifetime((nginx, proxy)) {}
    }

    @Test(arguments: [
        ("*", "a.test", true), ("A.test", "a.test", true), ("x.test, .a.test", "www.a.test", true),
        ("x.test a.test.", "a.test", true), ("a.test", "a.test.", true), ("a.test", "nota.test", false),
        ("www.a.test", "a.test", false), ("x.test,*", "a.test", false), (".", "a.test", false), ("", "a.test", false),
        ("10.1.2.3", "10.1.2.3", true), ("2.3", "10.1.2.3", false), ("10.0.0.0/9", "10.127.0.1", true),
        ("10.0.0.0/9", "10.128.0.1", false), ("10.0.0.0/99", "10.0.0.0", false), ("::1", "[0::1]", true),
        ("fd00::/8", "[fd12::1]", true), ("10.0.0.0/8", "[a00::1]", false),
    ])
    func noProxy(list: String, host: String, isListed: Bool) {
        #expect(NoProxyList(list).contains(host) == isListed)
    }
}
