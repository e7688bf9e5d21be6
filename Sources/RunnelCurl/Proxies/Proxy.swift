import RunnelCore

/// An HTTP, HTTPS or SOCKS proxy.
struct Proxy {
    /// As the user gave it, which may be without a scheme and with a password.
    let url: String

    /// The host and port alone, for messages.
    var name: String {
        let site = url.pieces(between: "@").last ?? ""
        return Target(site.includes("://") ? site : "http://" + site).peer
    }

    var usesTLS: Bool { url.lowercased().hasPrefix("https://") }
    var isSOCKS: Bool { url.lowercased().hasPrefix("socks") && url.includes("://") }
}
