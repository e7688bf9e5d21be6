import RunnelCore
import RunnelStreaming
import RunnelWebSocket

/// The few names under which a report counts its errors.
enum ErrorCause {
    static func name(of error: any Error) -> String {
        switch error {
        case HTTPError.server(let failure): "\(failure.status.code)"
        case HTTPError.transport(let failure): name(of: failure.kind)
        case let error as StreamError: name(of: error.kind)
        case is WebSocketError: "cut"
        default: "other"
        }
    }

    private static func name(of kind: TransportFailure.Kind) -> String {
        switch kind {
        case .offline, .dns, .cannotConnect, .tls: "connect"
        case .timeout: "timeout"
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
