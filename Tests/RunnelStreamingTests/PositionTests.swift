import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// The file of a saved position.
struct PositionTests {
    private let scratch: Scratch
    private let clock = ManualClock()

    init() throws { scratch = try Scratch() }

    private func open(_ name: String = "state", output: String? = "log", adopts: Bool = false) throws -> StreamPosition
    {
        try StreamPosition(
            path: scratch[name], output: output.map { scratch[$0] }, adoptsOtherFeed: adopts, clock: clock)
    }

    /// Reads one event from `target`, and returns the error if there is one.
    private func follow(_ target: String, adopts: Bool = false) async -> (any Error)? {
        await thrown {
            let position = try open(output: nil, adopts: adopts)
            defer { try? position.close() }
            var options = StreamOptions(reconnects: false)
            options.positionParameter = "since"
            let feed = StubTransport(body: "id: 1\ndata: a\n\n").client().events(for: .get(target), options: options)
            return try await feed.resuming(savingTo: position).all()
        }
    }

    @Test func aLaterRunCarriesOnAndLeavesOthersLinesAlone() async throws {
        let position = try open()
        #expect(position.lastEventID == "")
        try await position.log("é")
        try position.close()
        try scratch.write("log", "é\nadded by hand\n")
        #expect(try open().lastEventID == "é")
        #expect(try scratch.text("log") == "é\nadded by hand\n" && scratch.files == ["log", "state"])
    }

    @Test func aMoveIsSavedWithinASecond() async throws {
        let position = try open()
        try await position.log("first")
        #expect(try !scratch.text("state").includes("first"))
        #expect(try await clock.advanceToNextWake() <= .seconds(1))
        try await waitUntil("the position is saved") { try scratch.text("state").includes("\"first\"") }
        try position.close()
    }

    @Test func oneHolderAtATime() async throws {
        let position = try open()
        #expect(await thrown { try open() }?.file?.kind == .locked)
        #expect(await thrown { try open("other") }?.file?.path == scratch["log"])
        try position.close()
        try open().close()
    }

    @Test(arguments: ["my notes", #"{"version":4,"lastEventID":"1"}"#])
    func aFileThatIsNotOursIsLeftAlone(contents: String) async throws {
        try scratch.write("state", contents)
        #expect(await thrown { try open() }?.file?.kind == .unreadable)
        #expect(try scratch.text("state") == contents && scratch.files == ["state"])
    }

    @Test func neighboursAndLinksSurvive() async throws {
        for name in ["state.lock", "state.new", "real"] { try scratch.write(name, "") }
        try FileManager.default.createSymbolicLink(atPath: scratch["state"], withDestinationPath: scratch["real"])
        #expect(await follow("/") == nil)
        #expect(
            try scratch.files == ["real", "state", "state.lock", "state.new"]
                && scratch.text("real").includes("api.test"))
    }

    @Test(arguments: [
        "/edits?keyword=tide&b=2&routing_key=x", "/edits?b=2", "/edits?keyword=moon&b=2", "/moves?keyword=tide&b=2",
        "https://other.test/v1/edits?keyword=tide&b=2", "http://api.test/v1/edits?keyword=tide&b=2",
    ])
    func anotherFeedsPositionIsLeftAloneUnlessItIsAdopted(other: String) async throws {
        #expect(await follow("/edits?keyword=tide&b=2") == nil)
        let saved = try scratch.text("state")
        let error = await follow(other)
        #expect((error as? StreamError)?.kind == .otherFeed && error?.text.includes("/v1/edits") == true)
        #expect(try scratch.text("state") == saved && !saved.includes("tide"))
        #expect(await follow(other, adopts: true) == nil)
        #expect(await follow(other) == nil)
    }

    @Test(arguments: [
        "b=2&keyword=tide", "keyword=t%69de&b=2&since=9", "keyword=tide&b=2&Access-Token=new&X-Amz-Date=1&API_KEY=k",
    ])
    func orderCredentialsAndThePositionMakeNoOtherFeed(query: String) async throws {
        #expect(await follow("/edits?keyword=tide&b=2&token=old") == nil)
        #expect(await follow("/edits?\(query)") == nil)
    }
}
