import RunnelCore

extension Request {
    var wirePath: String { (target.path.isEmpty ? "/" : target.path) + (target.query.map { "?" + $0 } ?? "") }

    /// The request line and the headers in HTTP/1.1, with the blank line after them.
    package var wireHead: [UInt8] {
        var fields: Headers = [.host: headers[.host] ?? target.authority]
        fields.fill(from: headers)
        return "\(method) \(wirePath) HTTP/1.1\r\n".utf8 + fields.wireLines + "\r\n".utf8
    }
}
