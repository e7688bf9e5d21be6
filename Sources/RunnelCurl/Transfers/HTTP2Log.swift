import CCurl
import RunnelCore

/// Reads libcurl's log for signs that an HTTP/2 server has refused a request without processing it.
///
/// libcurl has no error code for that. It sends the request again by itself, just as it does when a kept connection has
/// died, where a POST may well have been processed; or it reports a framing error. If a later libcurl words its log
/// differently, a refusal passes for a lost connection, which is the safe mistake.
enum HTTP2Log {
    enum Entry: Equatable {
        case refused(TransportFailure.Cause)
        case streamOpened(id: Int64)
        /// It is in the log of whichever transfer was reading the connection.
        case goAway(lastStreamID: Int64)
    }

    /// On a kept connection libcurl takes every silent failure for a dead connection, and never looks for a refusal.
    /// The one exception is for RTSP's "receive" requests, whose option means nothing else to HTTP.
    static func prepare(_ easy: EasyHandle) { easy.setIfSupported(CURLOPT_RTSP_REQUEST, CURL_RTSPREQ_RECEIVE) }

    /// Lines are matched from their start, where no text of a server's can stand.
    static func entry(in line: UnsafeRawBufferPointer) -> Entry? {
        if line.starts(with: "REFUSED_STREAM, retrying".utf8) { return .refused(.refusedStream) }
        if line.starts(with: "Downgrades to HTTP/1.1".utf8) { return .refused(.http1Required) }
        if line.starts(with: "Using Stream ID: ".utf8) { return number(in: line, after: ":").map(Entry.streamOpened) }
        // The spelling is that of 7.88, the version that reports a GOAWAY in no other way.
        guard line.starts(with: "recveived GOAWAY, ".utf8) || line.starts(with: "received GOAWAY, ".utf8) else {
            return nil
        }
        return number(in: line, after: "=").map(Entry.goAway)
    }

    /// The word after the last `separator`.
    private static func number(in line: UnsafeRawBufferPointer, after separator: Unicode.Scalar) -> Int64? {
        let rest = String(utf8: line).pieces(between: separator).last ?? ""
        return rest.split(whereSeparator: \.isWhitespace).first.flatMap { String($0).decimal }
    }
}
