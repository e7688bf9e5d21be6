extension Response {
    /// Undoes the body's `Content-Encoding`, as it is read.
    mutating func decompress() {
        let coding = head.headers.contentCoding
        if !coding.isIdentity { body = ResponseBody(source: coding.decoding(body.makeAsyncIterator())) }
    }
}

extension Headers {
    /// Takes the codings that cannot be decoded out of `Accept-Encoding`. A browser's has `br` and `zstd`.
    package mutating func removeUndecodableCodings() {
        let kept = list(.acceptEncoding).filter { item in
            let name = item.cut(at: ";").before.trimmed
            return name == "identity" || ContentCoding.decodableNames.contains(name)
        }
        guard kept.count < list(.acceptEncoding).count else { return }
        self[.acceptEncoding] = kept.isEmpty ? nil : kept.joined(separator: ", ")
    }

    package var contentCoding: ContentCoding {
        ContentCoding(list(.contentEncoding).filter { $0 != "identity" && $0 != "none" })
    }
}
