import CLoaded
import RunnelCore

/// A request's head as libnghttp2 takes it. It is never changed, so any thread may read it.
package final class HTTP2Fields: @unchecked Sendable {
    /// These belong to an HTTP/1 connection, and make an HTTP/2 request malformed (RFC 9113, section 8.2.2).
    private static let leftOut: Set<HeaderName> = [
        .host, "Connection", "Keep-Alive", "Proxy-Connection", .transferEncoding, "Upgrade",
    ]

    private let text: UnsafeMutableBufferPointer<UInt8>
    private var entries: [nghttp2_nv] = []

    package init(_ request: Request) {
        let pseudo: KeyValuePairs<String, String> = [
            ":method": request.method.name, ":scheme": request.target.scheme ?? "",
            ":authority": request.headers[.host] ?? request.target.authority, ":path": request.wirePath,
        ]
        let kept = request.headers.filter {
            !Self.leftOut.contains($0.name) && ($0.name != "TE" || $0.value == "trailers")
        }
        let pairs =
            pseudo.map { (Array($0.utf8), Array($1.utf8)) } + kept.map { (Array($0.name.lowercased.utf8), $0.bytes) }
        let bytes = pairs.flatMap { $0 + $1 }
        text = .allocate(capacity: bytes.count)
        _ = text.initialize(from: bytes)
        var start = text.baseAddress
        for (name, value) in pairs {
            let middle = start?.advanced(by: name.count)
            entries.append(nghttp2_nv(name: start, value: middle, namelen: name.count, valuelen: value.count, flags: 0))
            start = middle?.advanced(by: value.count)
        }
    }

    deinit { text.deallocate() }

    /// Lends the fields, with `content-length` if there is a `length`.
    func withEntries<Result>(length: Int?, _ body: ([nghttp2_nv]) -> Result) -> Result {
        guard let length else { return body(entries) }
        let name = "content-length".utf8
        var line = Array(name) + String(length).utf8
        return line.withUnsafeMutableBufferPointer { line in
            let entry = nghttp2_nv(
                name: line.baseAddress, value: line.baseAddress?.advanced(by: name.count), namelen: name.count,
                valuelen: line.count - name.count, flags: 0)
            return body(entries + [entry])
        }
    }
}
