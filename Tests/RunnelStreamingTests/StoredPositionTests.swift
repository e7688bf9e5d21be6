import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Positions as earlier releases have left them. These fixtures are never rewritten.
struct StoredPositionTests {
    /// `runnel lines` of aaf5873 has logged the ticks 1 to 5, and was stopped with SIGTERM.
    private static let stopped: String = #"""
        {"delivered":"B9UiU6TGtnMH3yJTpM8K+A1VKFvxCFfpDV8oW/EQrG7dzefPPs9cVw==","feed":"http://feed.test:80/\#
        ticks","isStated":true,"lastEventID":"1700000002","previous":"1700000001","sharesPositions":true,"sk\#
        ipped":"","version":2}
        """#
    /// The same run was killed with SIGKILL, when it had saved only the ticks 1 to 3.
    private static let killed: String = #"""
        {"delivered":"B9UiU6TGtnMH3yJTpM8K+A1VKFvxCFfp","feed":"http://feed.test:80/ticks","isStated":true,"\#
        lastEventID":"1700000001","output":{"length":6,"tail":2002736344},"previous":"1700000000","run":"A67\#
        9C00F-0D41-4C10-A611-2FEC98813C57","sharesPositions":true,"skipped":"","version":2}
        """#
    /// The position in its lock file.
    private static let draft: String = #"""
        {"delivered":"B9UiU6TGtnMH3yJTpM8K+A1VKFvxCFfpDV8oW/EQrG7dzefPPs9cVw==","feed":"http://feed.test:80/\#
        ticks","isStated":true,"lastEventID":"1700000002","output":{"length":10,"tail":1785310346},"previous\#
        ":"1700000001","run":"A679C00F-0D41-4C10-A611-2FEC98813C57","sharesPositions":true,"skipped":"","ver\#
        sion":2}
        """#
    /// This format, after the ticks 1 to 5.
    private static let version3: String = #"""
        {"count":1,"delivered":"B9UiU6TGtnMH3yJTpM8K+A1VKFvxCFfpDV8oW/EQrG7dzefPPs9cVw==","feed":"http://fee\#
        d.test:80/ticks","isStated":true,"lastEventID":"1700000002","output":{"length":10,"tail":1785310346}\#
        ,"previous":"1700000001","previousCount":2,"query":"70e883b42a999d787aca7d6a9d1845021ecbdeb71f03a510\#
        eb4b95a294ed0191","sharesPositions":true,"skipped":"","version":3}
        """#

    private struct Tick: Decodable { let at: Int, n: Int }

    private let scratch: Scratch

    init() throws { scratch = try Scratch() }

    private func open() throws -> StreamPosition { try StreamPosition(path: scratch["state"], output: scratch["log"]) }

    /// Logs what is new of the ticks 1 to 8. Two of them share each second.
    private func followTicks() async throws {
        let transport = StubTransport { request in
            let since = request.target.query?.cut(at: "&").after?.cut(at: "=").after.flatMap { Int($0) } ?? 0
            let ticks = (1...8).map { (at: 1_700_000_000 + ($0 - 1) / 2, n: $0) }.filter { $0.at > since }
            return try await StubTransport(body: ticks.map { #"{"at":\#($0.at),"n":\#($0.n)}"# + "\n" }.joined()).send(
                request)
        }
        let position = try open()
        let lines = transport.client().lines(
            for: .get("http://feed.test/ticks?kind=all"), options: StreamOptions(reconnects: false))
        let cursor = FeedCursor<Tick>(parameter: "since") { "\($0.at)" }
        for try await tick in lines.decoding(Tick.self).resuming(with: cursor, savingTo: position) {
            try position.markHandled(appending: Data("\(tick.n)\n"))
        }
        try position.close()
    }

    /// The lock file names the machine's boot, and so cannot be a fixture as a whole.
    private func leaveDraft(ofThisBoot: Bool) throws {
        let boot =
            try ofThisBoot ? String(utf8: File("/proc/sys/kernel/random/boot_id", .read).read(upTo: 36)) : "another"
        let json = #"{"boot":"\#(boot)\n","record":\#(Self.draft)}"#
        try scratch.write("state.runnel-lock", "\(crc32(of: Data(json))) \(json)\n")
    }

    @Test(arguments: [stopped, version3])
    func aStoppedRunIsCarriedOn(state: String) async throws {
        try scratch.write("state", state)
        try scratch.write("log", "1\n2\n3\n4\n5\n")
        try await followTicks()
        #expect(
            try scratch.text("log") == "1\n2\n3\n4\n5\n6\n7\n8\n" && scratch.text("state").includes(#""version":3"#))
    }

    @Test(arguments: [false, true], [("", ""), ("6", ""), ("6\n", ""), ("note\n", "note\n")])
    func aKilledRunIsCarriedOn(isSameBoot: Bool, end: (left: String, kept: String)) async throws {
        try scratch.write("state", Self.killed)
        try leaveDraft(ofThisBoot: isSameBoot)
        try scratch.write("log", "1\n2\n3\n4\n5\n" + end.left)
        try await followTicks()
        #expect(try scratch.text("log") == "1\n2\n3\n4\n5\n\(end.kept)6\n7\n8\n" && scratch.files == ["log", "state"])
    }

    @Test func aKilledRunsLogMayHaveBeenRotated() async throws {
        try scratch.write("state", Self.killed)
        try leaveDraft(ofThisBoot: true)
        try await followTicks()
        #expect(try scratch.text("log") == "6\n7\n8\n")
    }

    @Test func formatTwoOpens() async throws {
        try scratch.write(
            "state",
            #"{"delivered":"n/4Y96/a91U=","feed":"https://a.test:443/feed","isStated":true,"lastEventID":"41","#
                + #""output":{"length":4,"tail":4162300063},"previous":"40","run":"r","sharesPositions":true,"#
                + #""skipped":"go9UlThhZtU=","version":2}"#)
        try scratch.write("log", "one\ntw")
        let position = try open()
        let transport = StubTransport(body: ["one", "skipped", "two"].map { "id: 41\ndata: \($0)\n\n" }.joined())
        let feed = transport.client().events(
            for: .get("https://a.test/feed"), options: StreamOptions(reconnects: false))
        for try await event in feed.resuming(savingTo: position) {
            try position.markHandled(appending: Data(event.data + "\n"))
        }
        #expect(try transport.requests.first?.headers[.lastEventID] == "40" && scratch.text("log") == "one\ntwo\n")
    }

    @Test(arguments: [("tw", ""), ("two\nth", ""), ("note\ntw", "note\n")])
    func formatOneOpensAfterACrash(left: String, kept: String) async throws {
        try scratch.write("state", #"{"lastEventID":"41","output":{"length":4,"tail":4162300063},"version":1}"#)
        try scratch.write("log", "one\n" + left)
        let position = try open()
        #expect(position.lastEventID == "41")
        try await position.log("two three")
        #expect(try scratch.text("log") == "one\n\(kept)two\nthree\n")
    }

    @Test(arguments: [("a", "a\nb\n"), ("a\nb", "a\nb\n"), ("a backup\n", "a backup\na\nb\n")])
    func formatOneOpensWithALogThatWasEmpty(left: String, result: String) async throws {
        try scratch.write(
            "state",
            #"{"lastEventID":"7","output":{"length":0,"opening":{"count":1,"crc32":3904355907},"tail":0},"version":1}"#)
        try scratch.write("log", left)
        try await open().log("a b")
        #expect(try scratch.text("log") == result)
    }
}
