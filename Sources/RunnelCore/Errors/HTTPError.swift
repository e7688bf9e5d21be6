/// Why a call failed: one case for each way to recover.
///
/// Cancellation is `CancellationError`, and trouble with a local file is `FileError`.
public enum HTTPError: Error, Sendable {
    /// No whole reply arrived. Trying again may help.
    case transport(TransportFailure)
    /// The server said no. Its status and body say why.
    case server(ServerFailure)
    /// The reply arrived, but is not what the program expects.
    case decoding(DecodingFailure)
}

extension HTTPError: RunnelError {
    /// A sentence that names the cause.
    public var description: String {
        switch self {
        case .transport(let failure): failure.description
        case .server(let failure): failure.description
        case .decoding(let failure): failure.description
        }
    }

}

extension HTTPError {
    /// The cause alone, without advice on settings or the server's body.
    package var reason: String {
        switch self {
        case .transport(let failure): failure.reason
        case .server(let failure): failure.reason
        case .decoding(let failure): failure.description
        }
    }

    package var isTotalTimeout: Bool {
        guard case .transport(let failure) = self else { return false }
        return failure.cause == .totalTimeout
    }

    package static func invalidRequest(_ reason: String) -> HTTPError {
        .transport(TransportFailure(.invalidRequest, reason, mayHaveBeenSent: false))
    }

    package static func unsupported(_ reason: String) -> HTTPError {
        .transport(TransportFailure(.unsupported, reason, mayHaveBeenSent: false))
    }

    package static func protocolViolation(_ reason: String, cause: TransportFailure.Cause? = nil) -> HTTPError {
        .transport(TransportFailure(.protocolViolation, reason, cause: cause))
    }

    package static func connectionLost(_ reason: String, cause: TransportFailure.Cause? = nil) -> HTTPError {
        .transport(TransportFailure(.connectionLost, reason, cause: cause))
    }

    /// A success that has come before the whole body, from a server that has then not taken the rest.
    package static func bodyNotTaken(by peer: String, answering status: HTTPStatus, taken: Int64, of length: Int64?)
        -> HTTPError
    {
        let share = length.map { "\(taken) of the body's \($0) bytes" } ?? "only \(taken) bytes of the body"
        return .connectionLost(
            "\(peer) answered \(status), but the connection ended when it had acknowledged \(share).",
            cause: .bodyNotTaken)
    }

    package static func refusedStream(by peer: String) -> HTTPError {
        let reason = "\(peer) refused the request without processing it."
        return .transport(TransportFailure(.connectionLost, reason, cause: .refusedStream, mayHaveBeenSent: false))
    }

    package static func tooLarge(_ what: String, limit: Int, cause: TransportFailure.Cause) -> HTTPError {
        .transport(TransportFailure(.tooLarge, "\(what) is larger than \(max(0, limit).asSize).", cause: cause))
    }
}
