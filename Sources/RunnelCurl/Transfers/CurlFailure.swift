import CCurl
import Glibc
import RunnelCore

/// Puts a libcurl result into Runnel's kinds and words.
struct CurlFailure {
    /// How far the exchange had come.
    struct Progress {
        var lacksDescriptors: Bool = false
        var wasSent: Bool = false
        var usedKeptConnection: Bool = false
        var wantedToResend: Bool = false
        var hasReplyBegun: Bool = false
        var hasHead: Bool = false
        /// Set if an HTTP/2 server refused the request without processing it.
        var refusal: TransportFailure.Cause?
    }

    /// `CURLE_TOO_LARGE`, which the oldest libcurl that is supported lacks.
    private static let tooLarge: CURLcode = 100

    let result: CURLcode
    let easy: EasyHandle
    let request: Request
    let configuration: CurlTransport.Configuration
    let progress: Progress

    var error: any Error {
        if let refusal = progress.refusal, !progress.hasReplyBegun {
            guard refusal == .http1Required else { return HTTPError.refusedStream(by: peer) }
            let reason = "\(peer) takes this request only over HTTP/1.1."
            return HTTPError.transport(
                TransportFailure(.connectionLost, reason, cause: refusal, mayHaveBeenSent: false))
        }
        if !progress.wasSent, let error = localError { return error }
        let (kind, reason) = progress.wasSent ? afterSending : beforeSending
        let cause = progress.wasSent ? causeAfterSending(of: kind) : causeBeforeSending
        return HTTPError.transport(TransportFailure(kind, reason, cause: cause, mayHaveBeenSent: progress.wasSent))
    }

    private var causeBeforeSending: TransportFailure.Cause? {
        switch code {
        case _ where tunnelStatus.code >= 300: nil
        case CURLE_COULDNT_CONNECT: .noConnection
        case CURLE_PEER_FAILED_VERIFICATION: .untrustedCertificate
        case CURLE_SSL_CONNECT_ERROR where !isCertificateAlert: .tlsHandshake
        default: nil
        }
    }

    private func causeAfterSending(of kind: TransportFailure.Kind) -> TransportFailure.Cause? {
        let wasKept = progress.usedKeptConnection || progress.wantedToResend
        // Before 7.88, a GOAWAY shows only as a framing error.
        let hasDied = kind == .connectionLost || code == CURLE_HTTP2
        if hasDied, wasKept, !progress.hasReplyBegun { return .staleConnection }
        return kind == .protocolViolation && (progress.hasHead || code == CURLE_HTTP2) ? .brokenFraming : nil
    }

    /// A cause on this side, which libcurl's code does not name.
    private var localError: (any Error)? {
        if code == CURLE_OPERATION_TIMEDOUT {
            return request.timeout(.connectTimeout, mayHaveBeenSent: false, firstHop: firstHop)
        }
        if progress.lacksDescriptors || systemCode == EMFILE { return HTTPError.cannotStart(EMFILE) }
        if [CURLE_SSL_CERTPROBLEM, CURLE_SSL_CACERT_BADFILE, CURLE_SSL_PINNEDPUBKEYNOTMATCH].contains(code) {
            do { try configuration.checkFiles() } catch { return error }
        }
        return nil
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
        if let proxy, tunnelStatus.code >= 300 {
            return (.cannotConnect, "The proxy \(proxy.name) answered \(tunnelStatus) for \(peer).")
        }
        switch code {
        case CURLE_COULDNT_RESOLVE_HOST:
            return (.dns, "Could not resolve the host \(request.target.origin?.host ?? peer).")
        case CURLE_COULDNT_RESOLVE_PROXY:
            return (.dns, "Could not resolve the proxy \(proxy?.name ?? "").")
        case CURLE_COULDNT_CONNECT where systemCode != 0:
            let kind: TransportFailure.Kind = [ENETUNREACH, ENETDOWN].contains(systemCode) ? .offline : .cannotConnect
            return (kind, "Could not connect to \(firstHop): \(systemMessage(for: systemCode)).")
        case CURLE_COULDNT_CONNECT:
            return (.cannotConnect, "Could not connect to \(firstHop).")
        case CURLE_PEER_FAILED_VERIFICATION:
            return (.tls, "The certificate of \(tlsPeer) is not trusted: \(detail).")
        case CURLE_SSL_PINNEDPUBKEYNOTMATCH:
            return (.tls, "The public key of \(peer) is not the pinned one.")
        case CURLE_SSL_CERTPROBLEM, CURLE_SSL_CACERT_BADFILE:
            return (.tls, "TLS could not be set up for \(tlsPeer): \(detail).")
        case CURLE_SSL_CONNECT_ERROR:
            return (isCertificateAlert ? .tls : .cannotConnect, "The TLS handshake with \(tlsPeer) failed: \(detail).")
        case CURLE_URL_MALFORMAT:
            return (.invalidRequest, "The URL for \(peer) is not valid: \(detail).")
        default:
            return (.cannotConnect, "Could not connect to \(firstHop): \(detail).")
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
            return (.tooLarge, "The header section of the reply from \(peer) is larger than libcurl allows: \(detail).")
        case CURLE_RECV_ERROR where isCertificateAlert:
            return (.tls, "\(peer) refused the client certificate: \(detail).")
        default:
            let stage = progress.hasHead ? "before the end of the reply" : "before a reply"
            let cause = code == CURLE_RECV_ERROR && systemCode != 0 ? ": \(systemMessage(for: systemCode))" : ""
            return (.connectionLost, "The connection to \(peer) was lost \(stage)\(cause).")
        }
    }

    private var isCertificateAlert: Bool {
        detail.includes("alert") && (detail.includes("certificate") || detail.includes("unknown ca"))
    }

    private var proxy: Proxy? { configuration.proxy(for: request.target) }
    private var firstHop: String { configuration.firstHop(to: request.target) ?? peer }

    /// The proxy's answer to `CONNECT`; 0 if there has been none.
    private var tunnelStatus: HTTPStatus { HTTPStatus(easy.number(CURLINFO_HTTP_CONNECTCODE)) }

    /// Whose handshake it was. That with the origin starts only once the proxy has opened its tunnel.
    private var tlsPeer: String {
        guard let proxy, proxy.usesTLS, !tunnelStatus.isSuccess else { return peer }
        return "the proxy \(proxy.name)"
    }
}
