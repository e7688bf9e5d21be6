import RunnelCore
import RunnelQuery

/// Watches the messages of a feed that should be JSON, for damage and for being something else altogether.
struct ContentCheck {
    private var hasHadJSON: Bool = false
    /// The start of the first message that was other text, and a hash of it.
    private var otherText: (start: String, hash: UInt32)?
    private var hasOtherTextVaried: Bool = false
    private var firstDamaged: String?

    /// Takes note of a message. One is damaged if it starts like an object, and is not JSON.
    @inline(__always)
    mutating func isDamaged(_ message: FeedMessage) -> Bool {
        guard message.json == nil else {
            hasHadJSON = true
            return false
        }
        return message.isOrdinary && isDamaged(text: message.data.droppingRecordSeparator)
    }

    /// Returns the fault to report.
    mutating func noteDamage(of message: FeedMessage, because damage: String?) -> StreamError {
        let start = String(excerptOf: message.data)
        firstDamaged = firstDamaged ?? start
        return StreamError(.damagedMessage, Self.reason(for: damage), serverMessage: start)
    }

    /// A sentence. `damage` is a reader's clause, or `nil` for a message that is no JSON.
    static func reason(for damage: String?) -> String {
        "A message is damaged (\(damage ?? "it starts like JSON, and is not"))."
    }

    /// The error if a reply's first line shows that it is what its type says, and not JSON under a wrong label.
    func mismatch(of first: FeedMessage, labelled type: MediaType?) -> StreamError? {
        guard first.kind == .line else { return nil }
        let isPage = type == "text/html" && first.data.trimmed.first == UInt8(ascii: "<")
        guard isPage || (type == .eventStream && first.data.isEventField) else { return nil }
        let reason = "The reply is \(isPage ? "a web page" : "an event stream"), not JSON lines."
        return .wrongContent(reason, type: type, start: String(excerptOf: first.data))
    }

    func check(damagedCount: Int, ending: FeedEnding) throws {
        if let firstDamaged {
            let messages = damagedCount == 1 ? "1 message was" : "\(damagedCount) messages were"
            throw StreamError(.damagedMessage, "\(messages) damaged, and left out.", serverMessage: firstDamaged)
        }
        guard !hasHadJSON, let otherText else { return }
        switch ending {
        case .count: return
        // A quiet feed may have sent only its keep-alive so far.
        case .duration where !hasOtherTextVaried: return
        default: throw StreamError.wrongContent("No message was JSON.", type: nil, start: otherText.start)
        }
    }

    @inline(never)
    private mutating func isDamaged(text: UnsafeRawBufferPointer) -> Bool {
        guard let first = text.first(where: { !$0.isWhitespace }) else { return false }
        guard first != UInt8(ascii: "{") else { return true }
        guard !hasHadJSON, !hasOtherTextVaried else { return false }
        let hash = crc32(of: text)
        otherText = otherText ?? (String(excerptOf: text), hash)
        hasOtherTextVaried = otherText?.hash != hash
        return false
    }
}
