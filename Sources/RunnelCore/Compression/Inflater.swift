/// Decodes gzip or deflate a step at a time, so a small input that inflates without end costs no memory.
struct Inflater {
    private static let stepSize: Int = 64 << 10

    private let isGzip: Bool
    private var stream: ZStream?
    private var input: Data = Data()
    private var mayHoldOutput: Bool = false

    init(isGzip: Bool) { self.isGzip = isGzip }

    mutating func append(_ chunk: Data) { input = input.isEmpty ? chunk : input + chunk }

    /// Returns `nil` when more input is needed.
    mutating func next() throws -> Data? {
        do {
            return try inflate()
        } catch let failure as ZStream.Failure {
            throw HTTPError.protocolViolation("The reply's \(name) data is damaged: \(failure.reason).")
        }
    }

    /// Throws if the input has ended too soon. A reply with no body at all, as to HEAD, may still name an encoding.
    func finish() throws {
        guard stream?.hasEnded ?? input.isEmpty else {
            throw HTTPError.connectionLost("The reply ended in the middle of its \(name) data.")
        }
    }

    private var name: String { isGzip ? "gzip" : "deflate" }

    private mutating func inflate() throws -> Data? {
        if stream == nil, let format { stream = try ZStream(inflating: format) }
        guard let stream else { return nil }
        while !input.isEmpty || mayHoldOutput {
            if stream.hasEnded {
                // Padding or a stray newline may follow, and in gzip another member.
                input = input.drop { $0 == 0 || $0.isWhitespace }
                if input.isEmpty { return nil }
                guard isGzip else { throw HTTPError.protocolViolation("Stray bytes follow the reply's deflate data.") }
                try stream.reset()
            }
            let output = try stream.step(&input, limit: Self.stepSize)
            mayHoldOutput = output.count == Self.stepSize && !stream.hasEnded
            if !output.isEmpty { return output }
        }
        return nil
    }

    /// "deflate" should have zlib's wrapper, but some servers leave it out. Two bytes tell (RFC 1950, section 2.2).
    private var format: ZStream.Format? {
        guard let first = input.first, let second = input.dropFirst().first else { return nil }
        if isGzip { return .gzip }
        return first & 0x8F == 0x08 && (Int(first) << 8 | Int(second)) % 31 == 0 ? .zlib : .raw
    }
}
