/// The `Content-Encoding` of a body, and the ways to undo it.
package struct ContentCoding: Equatable, Sendable {
    /// Undoes it for bytes that are pushed.
    package struct Decoder {
        fileprivate var layers: [Inflater]

        package mutating func decode(_ chunk: Data, emit: (Data) throws -> Void) throws {
            try decode(chunk, from: 0, emit: emit)
        }

        /// Throws if the bytes have ended too soon.
        package func finish() throws {
            for layer in layers { try layer.finish() }
        }

        private mutating func decode(_ chunk: Data, from index: Int, emit: (Data) throws -> Void) throws {
            guard index < layers.count else { return try emit(chunk) }
            layers[index].append(chunk)
            while let output = try layers[index].next() { try decode(output, from: index + 1, emit: emit) }
        }
    }

    package static let gzipNames: Set<String> = ["gzip", "x-gzip"]
    static let decodableNames: Set<String> = gzipNames.union(["deflate"])
    /// Each layer holds a window and a buffer, so a server may not stack them without end.
    private static let layerLimit: Int = 5

    /// In the order that they were applied.
    package let names: [String]

    package init(_ names: [String] = []) { self.names = names }

    package var isIdentity: Bool { names.isEmpty }
    package var isDecodable: Bool { names.count <= Self.layerLimit && names.allSatisfy(Self.decodableNames.contains) }

    package func makeDecoder() throws -> Decoder {
        guard isDecodable else { throw refusal }
        return Decoder(layers: names.reversed().map { Inflater(isGzip: Self.gzipNames.contains($0)) })
    }

    /// Undoes it as the reader pulls.
    package func decoding(_ source: any ChunkSource) -> any ChunkSource {
        guard let decoder = try? makeDecoder() else { return UndecodableSource(base: source, refusal: refusal) }
        return decoder.layers.reduce(source) { InflatingSource(base: $0, inflater: $1) }
    }

    private var refusal: HTTPError {
        let name = String(excerptOf: names.joined(separator: ", ").utf8)
        return .protocolViolation("The reply is encoded as \(name), and only gzip and deflate can be decoded.")
    }
}

private struct InflatingSource: ChunkSource {
    var base: any ChunkSource
    var inflater: Inflater

    mutating func next() async throws -> Data? {
        while true {
            if let output = try inflater.next() { return output }
            guard let chunk = try await base.next() else { break }
            inflater.append(chunk)
        }
        try inflater.finish()
        return nil
    }
}

/// Fails only when there are bytes to decode, so the head of such a reply is still of use.
private struct UndecodableSource: ChunkSource {
    var base: any ChunkSource
    let refusal: HTTPError

    mutating func next() async throws -> Data? {
        guard try await base.next() != nil else { return nil }
        throw refusal
    }
}
