import CCurl
import Glibc
import RunnelCore

/// The libcurl that this process has loaded.
enum Libcurl {
    struct Version: Comparable, CustomStringConvertible {
        let description: String
        private let numbers: [Int]

        /// Reads text such as "7.81.0" or "8.6.0-DEV".
        init(_ text: String) {
            description = text
            numbers = text.cut(at: "-").before.pieces(between: ".").map { Int($0) ?? 0 }
        }

        static func < (left: Version, right: Version) -> Bool { left.numbers.lexicographicallyPrecedes(right.numbers) }
    }

    /// That of Ubuntu 22.04.
    static let oldestVersion: Version = Version("7.81")

    static let version: Version = Version(build.version)

    /// Before 7.83, `curl_easy_send` cannot find a connection that is in a private pool.
    static let poolsTunnels: Bool = version >= Version("7.83")

    /// In 7.88, a second request on an HTTP/2 connection without TLS fails with a framing error.
    static let reusesPlainHTTP2: Bool = !(Version("7.88")..<Version("8")).contains(version)

    static let usesOpenSSL: Bool = build.tls.hasPrefix("OpenSSL/")

    /// `curl_version` would set up LDAP, which loads plug-ins and looks this machine's name up.
    private static let build: (version: String, tls: String) = {
        let info = curl_version_info(CURLVERSION_FIRST).pointee
        return (String(cString: info.version), info.ssl_version.map { String(cString: $0) } ?? "")
    }()

    private static let initialization: CURLcode = curl_global_init(CURL_GLOBAL_DEFAULT)

    /// Throws unless this libcurl can be used.
    static func check(_ version: Version = version) throws {
        guard version >= oldestVersion else {
            throw HTTPError.unsupported(
                "This system's libcurl is \(version), and Runnel needs \(oldestVersion) or later.")
        }
        guard initialization == CURLE_OK else { throw HTTPError.cannotStart(ENOMEM) }
    }
}

extension HTTPError {
    /// The system lacks something that a transfer needs, for the reason that the `errno` gives.
    package static func cannotStart(_ code: Int32) -> HTTPError {
        let reason =
            switch code {
            case EAGAIN: "Could not start a thread; `ulimit -v` or `ulimit -u` may be too low."
            case EMFILE: "Could not start: \(systemMessage(for: code)); `ulimit -n` raises the limit."
            default: "Could not start: \(systemMessage(for: code))."
            }
        return .transport(TransportFailure(.cannotConnect, reason, mayHaveBeenSent: false))
    }
}
