import CCurl
import Glibc
import RunnelCore

/// Puts a libcurl result into Runnel's kinds and words.
struct CurlFailure {
    /// How far the exchange had come.
    struct Progress {
        var wasSent: Bool = false
        var usedKeptConnection: Bool = false
        var wantedToResend: Bool = false
        var hasReplyBegun: Bool = false
        var hasHead: Bool = false
    }

    /// `CURLE_TOO_LARGE`, which the oldest libcurl that is supported lacks.
    private static let tooLarge: CURLcode = 100

    let result: CURLcode
    let easy: EasyHandle
    let request: Request
    let configuration: CurlTransport.Configuration
    let progress: Progress

    var error: any Error {
        if code == CURLE_OPERATION_TIMEDOUT, !progress.wasSent {
            return request.timeout(.connectTimeout, mayHaveBeenSent: false)
        }
        if [CURLE_SSL_CERTPROBLEM, CURLE_SSL_CACERT_BADFILE, CURLE_SSL_PINNEDPUBKEYNOTMATCH].contains(code) {
            do { try configuration.checkFiles() } catch { return error }
        }
        let (kind, reason): (TransportFailure.Kind, String) = progress.wasSent ? afterSending : beforeSending
        var failure: TransportFailure = TransportFailure(kind, reason, mayHaveBeenSent: progress.wasSent)
        failure.isStaleConnection =
            kind == .connectionLost && !progress.hasReplyBegun
            && (progress.usedKeptConnection || progress.wantedToResend)
        failure.isBrokenFraming = kind == .protocolViolation && (progress.hasHead || code == CURLE_HTTP2)
        return HTTPError.transport(failure)
    }

    /// The result as libcurl 7.88 would give it. Later ones have other codes for a bad key and a huge header.
    private var code: CURLcode {
        if result == CURLE_BAD_FUNCTION_ARGUMENT, configuration.identity != nil, !progress.wasSent {
            return CURLE_SSL_CERTPROBLEM
        }
        return result == Self.tooLarge ? CURLE_OUT_OF_MEMORY : result
    }

    private var peer: String { request.target.peer }
    private var detail: String { easy.message(for: code).trimmed }
    private var systemCode: Int32 { Int32(truncatingIfNeeded: easy.number(CURLINFO_OS_ERRNO)) }

    private var beforeSending: (TransportFailure.Kind, String) {
        let tunnelStatus: HTTPStatus = HTTPStatus(easy.number(CURLINFO_HTTP_CONNECTCODE))
        if tunnelStatus.code >= 300 { return (.cannotConnect, "The proxy answered \(tunnelStatus) for \(peer).") }
        switch code {
        case CURLE_COULDNT_RESOLVE_HOST:
            return (.dns, "Could not resolve the host \(request.target.origin?.host ?? peer).")
        case CURLE_COULDNT_RESOLVE_PROXY:
            return (.dns, "Could not resolve \(proxy ?? "the proxy").")
        case CURLE_COULDNT_CONNECT where systemCode != 0:
            let kind: TransportFailure.Kind = [ENETUNREACH, ENETDOWN].contains(systemCode) ? .offline : .cannotConnect
            return (kind, "Could not connect to \(firstStop): \(systemMessage(for: systemCode)).")
        case CURLE_COULDNT_CONNECT:
            return (.cannotConnect, "Could not connect to \(firstStop).")
        case CURLE_PEER_FAILED_VERIFICATION:
            return (.tls, "The certificate of \(peer) is not trusted: \(detail).")
        case CURLE_SSL_PINNEDPUBKEYNOTMATCH:
            return (.tls, "The public key of \(peer) is not the pinned one.")
        case CURLE_SSL_CERTPROBLEM, CURLE_SSL_CACERT_BADFILE:
            return (.tls, "TLS could not be set up for \(peer): \(detail).")
        case CURLE_SSL_CONNECT_ERROR:
            return (isCertificateAlert ? .tls : .cannotConnect, "The TLS handshake with \(peer) failed: \(detail).")
        case CURLE_URL_MALFORMAT:
            return (.invalidRequest, "The URL for \(peer) is not valid: \(detail).")
        default:
            return (.cannotConnect, "Could not connect to \(firstStop): \(detail).")
        }
    }

    private var afterSending: (TransportFailure.Kind, String) {
        switch code {
        case CURLE_UNSUPPORTED_PROTOCOL:
            return (.protocolViolation, "The reply from \(peer) is not HTTP.")
        case CURLE_OUT_OF_MEMORY where !progress.hasHead:
            return (
                .tooLarge, "A header from \(peer) is larger than libcurl's limit of \(CURL_MAX_HTTP_HEADER.asSize)."
            )
        case CURLE_WEIRD_SERVER_REPLY, CURLE_BAD_CONTENT_ENCODING, CURLE_HTTP2:
            return (.protocolViolation, "The reply from \(peer) is not valid HTTP: \(detail).")
        // libcurl has one code for a failed socket, broken chunks and a TLS alert; only its words tell them apart.
        case CURLE_RECV_ERROR where detail.lowercased().includes("chunk"):
            return (.protocolViolation, "The reply from \(peer) is not valid HTTP: \(detail).")
        case CURLE_RECV_ERROR where detail.hasPrefix("Too large response headers"):
            return (.tooLarge, "The head of the reply from \(peer) is larger than libcurl allows: \(detail).")
        case CURLE_RECV_ERROR where isCertificateAlert:
            return (.tls, "\(peer) refused the client certificate: \(detail).")
        default:
            let stage: String = progress.hasHead ? "before the end of the reply" : "before a reply"
            let cause: String = code == CURLE_RECV_ERROR && systemCode != 0 ? ": \(systemMessage(for: systemCode))" : ""
            return (.connectionLost, "The connection to \(peer) was lost \(stage)\(cause).")
        }
    }

    private var isCertificateAlert: Bool {
        detail.includes("alert") && (detail.includes("certificate") || detail.includes("unknown ca"))
    }

    /// The proxy by its host and port alone, since its URL may hold a password.
    private var proxy: String? {
        configuration.proxy(for: request.target.scheme ?? "").map { url in
            let site: String = url.pieces(between: "@").last ?? ""
            return "the proxy \(Target(site.includes("://") ? site : "http://" + site).peer)"
        }
    }

    private var firstStop: String {
        if case .unixSocket(let path) = configuration.route { return "the socket \(path)" }
        guard let proxy,
            !detail.includes("to \(request.target.origin?.host ?? "") port \(request.target.origin?.port ?? 0) ")
        else { return peer }
        return "\(proxy) for \(peer)"
    }
}
