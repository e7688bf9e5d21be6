import RunnelCore

/// Judges a reply before the client checks its status and decodes it.
public struct Validator: Sendable {
    /// What becomes of the reply.
    public enum Verdict: Sendable {
        /// On to the next validator.
        case accept
        /// On to the next validator, with this reply in its place.
        case replace(RawResponse)
        /// The call throws this error.
        case fail(any Error)
        /// The request is sent again, after a delay.
        case retry(after: Duration = .zero)
        /// This request, such as a login, is sent and must succeed; then the first is sent again.
        case retryAfterSending(Request)
    }

    let judge: @Sendable (RawResponse, Request) async throws -> Verdict

    /// Makes a validator. For a stream or a transfer that succeeds it sees the head, with no data.
    public init(_ judge: @escaping @Sendable (_ response: RawResponse, _ request: Request) async throws -> Verdict) {
        self.judge = judge
    }

    /// Throws the body of a reply that is not 2xx as your own error type, where it decodes as that.
    public static func errorBody<Failure: Decodable & Error>(_ type: Failure.Type, coding: JSONCoding? = nil)
        -> Validator
    {
        Validator { response, _ in
            guard response.status.code >= 300, let error = try? response.decode(as: type, coding: coding) else {
                return .accept
            }
            return .fail(error)
        }
    }

    /// Throws the error that `find` sees in a 2xx reply's body, for APIs that answer 200 to everything.
    public static func embeddedError<Envelope: Decodable & Sendable>(
        in type: Envelope.Type, coding: JSONCoding? = nil,
        _ find: @escaping @Sendable (Envelope) -> (any Error)?
    ) -> Validator {
        Validator { response, _ in
            guard response.status.isSuccess, let envelope = try? response.decode(as: type, coding: coding) else {
                return .accept
            }
            return find(envelope).map(Verdict.fail) ?? .accept
        }
    }
}
