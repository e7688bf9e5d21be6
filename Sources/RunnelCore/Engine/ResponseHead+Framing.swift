extension ResponseHead {
    /// Throws if the headers leave doubt about where the body ends or what its bytes are (RFC 9112, section 6.3).
    package func validateFraming() throws {
        let codings: [String] = headers.list(.transferEncoding).filter { $0 != "identity" }
        guard codings.isEmpty || codings == ["chunked"] else {
            throw HTTPError.protocolViolation(
                "The reply from \(target.peer) has a Transfer-Encoding other than chunked.")
        }
        guard codings.isEmpty, headers.contains(.contentLength) else { return }
        guard let length = headers.contentLength, headers.list(.contentLength).allSatisfy({ $0.decimal == length })
        else {
            throw HTTPError.protocolViolation("The reply from \(target.peer) has an invalid Content-Length.")
        }
    }
}
