import RunnelCore
import RunnelStreaming
import RunnelWebSocket

/// The few names under which a report counts its errors.
enum ErrorCause {
    static let timeout: String = "timeout"
    static let unfinished: String = "unfinished"

    private static let words: Set<String> = [
        "connect", timeout, unfinished, "cut", "stream_error", "protocol", "other",
    ]

    static func isName(_ text: String) -> Bool { words.contains(text) || (100...999).contains(text.decimal ?? 0) }

    static func name(of error: any Error) -> String {
        switch error {
        case HTTPError.server(let failure): failure.head.signInPage == nil ? "\(failure.status.code)" : "protocol"
        case HTTPError.transport(let failure): name(of: failure.kind)
        case let error as StreamError: name(of: error.kind)
        case let error as BenchmarkError where error.kind == .unfinished: unfinished
        case let error as BenchmarkError where error.kind == .failedReply: "stream_error"
        case is WebSocketError: "cut"
        default: "other"
        }
    }

    private static func name(of kind: TransportFailure.Kind) -> String {
        switch kind {
        case .offline, .dns, .cannotConnect, .tls: "connect"
        case .timeout: timeout
        case .connectionLost: "cut"
        case .protocolViolation: "protocol"
        default: "other"
        }
    }

    private static func name(of kind: StreamError.Kind) -> String {
        switch kind {
        case .failureEvent, .reportedError, .abnormalFinish, .refusal: "stream_error"
        case .missingEndMarker, .unfinishedAnswer: "cut"
        default: "protocol"
        }
    }
}
