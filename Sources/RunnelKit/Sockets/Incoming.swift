/// A message from the server, with what its session has made of it.
struct Incoming: ChannelElement {
    var message: WebSocketMessage
    var mark: Batch.Mark = .none
    /// Why it is damaged, as a clause.
    private(set) var damage: String = ""

    var cost: Int { message.size + 64 }

    /// Throws if the message is gzip, and larger than `limit` once that is undone. Without a limit it stays as it is.
    init(_ message: WebSocketMessage, decompressingUpTo limit: Int?) throws {
        self.message = message
        guard let limit, case .binary(let packed) = message, packed.starts(with: [0x1F, 0x8B]) else { return }
        var data = Data()
        do {
            var decoder = try ContentCoding(["gzip"]).makeDecoder()
            try decoder.decode(packed) { chunk in
                data += chunk
                guard data.count <= limit else {
                    throw HTTPError.tooLarge("A decompressed message", limit: limit, cause: .maxMessageSize)
                }
            }
            try decoder.finish()
            self.message = data.withUnsafeBytes(UTF8Validator.isValid) ? .text(String(utf8: data)) : .binary(data)
        } catch  where data.count <= limit {
            markDamaged(because: "its gzip data is not valid")
        }
    }

    mutating func markDamaged(because reason: String) { (mark, damage) = (.damaged, reason) }
}

extension Batch {
    mutating func append(_ incoming: Incoming) {
        switch incoming.message {
        case .text(var text): text.withUTF8 { append(.text, type: incoming.damage, data: UnsafeRawBufferPointer($0)) }
        case .binary(let data): data.withUnsafeBytes { append(.binary, type: incoming.damage, data: $0) }
        }
        if incoming.mark != .none { markLastEntry(as: incoming.mark) }
    }
}
