import RunnelCore
import RunnelQuery

/// How Kubernetes ends a watch that it cannot continue: `{"type": "ERROR", "object": {"kind": "Status", …}}`.
enum WatchError {
    /// Rules out nearly every other message without reading it. The type is the first or the last of two members.
    @inline(__always)
    static func mayBe(_ message: FeedMessage) -> Bool {
        let data = message.data
        guard data.count >= 40 else { return false }
        return hasDoubleR(data.loadUnaligned(fromByteOffset: 9, as: UInt64.self))
            || hasDoubleR(data.loadUnaligned(fromByteOffset: data.count &- 8, as: UInt64.self))
    }

    /// The server's words, if `message` is such an error.
    static func words(in message: FeedMessage) -> String? {
        guard mayBe(message), let json = message.json ?? JSONView(message.data) else { return nil }
        guard json["type"].isString("ERROR"), json["object"]["kind"].isString("Status") else { return nil }
        return ErrorForms.message(of: json["object"])
    }

    @inline(__always)
    private static func hasDoubleR(_ word: UInt64) -> Bool {
        let ones: UInt64 = 0x0101_0101_0101_0101
        let differences = word ^ (ones &* UInt64(UInt8(ascii: "R")))
        let matches = (differences &- ones) & ~differences & (ones &* 0x80)
        return matches & (matches >> 8) != 0
    }
}
