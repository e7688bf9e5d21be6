import RunnelKit
import RunnelTesting
import TestSupport
import Testing

private let data: Data = DownloadFixture.data

struct ParallelTests {
    private let fixture: DownloadFixture

    init() throws { fixture = try DownloadFixture() }

    private func fetch(_ server: LoopbackServer, connections: Int = 4, retries: Int = 0) async throws {
        try await fixture.fetch(server, retries: retries) {
            $0.connections = connections
            $0.tuning.smallestShare = 50_000
        }
        #expect(try fixture.holds() && fixture.restarts.isEmpty)
    }

    @Test func thePlannerSharesEvenlyAndThenHelpsTheSlowest() {
        var planner = RangePlanner(connections: 4, smallestShare: 100)
        var held = ByteRanges()
        _ = planner.open(planner.add(0..<Int64.max, now: .zero).id, span: 0..<4000, held: held)
        var shares: [Range<Int64>] = []
        while let assignment = planner.assign(held: held, size: 4000, now: .zero) {
            shares.append(assignment.range)
            _ = planner.open(assignment.id, span: assignment.range, held: held)
        }
        #expect(shares == [3000..<4000, 2000..<3000, 1000..<2000] && planner.share(of: 0, held: held) == 0..<1000)

        for (id, range) in [(0, Int64(0)..<1000), (1, 3000..<3400), (2, 2000..<2010), (3, 1000..<1900)] {
            planner.advance(id, by: range.count)
            held.insert(range)
        }
        planner.measure(now: .seconds(1))
        planner.retire(0, now: .seconds(1))
        let takeover = planner.assign(held: held, size: 4000, now: .seconds(1))
        #expect(takeover?.range == 2010..<3000 && planner.open(4, span: 2010..<3000, held: held) == [2])
        planner.retire(2, now: .seconds(1))
        planner.advance(4, by: 900)
        held.insert(2010..<2910)
        #expect(planner.assign(held: held, size: 4000, now: .seconds(1))?.range == 3700..<4000)
    }

    @Test func rangesRunAtOnceOnTheirOwnConnections() async throws {
        let gate = Gate()
        let server = try LoopbackServer { request in
            if request.index == 3 { gate.open() }
            return .file(data, for: request).fault(.wait(gate), at: .body(after: 0))
        }
        try await fetch(server)
        #expect(
            Set(server.ranges.prefix(4)) == [nil, "bytes=100000-199999", "bytes=200000-299999", "bytes=300000-399999"])
        #expect(Set(server.requests.prefix(4).map(\.connection)).count == 4)
    }

    @Test(arguments: [Reply.Phase.head(after: 0), .body(after: 99_990)])
    func aStalledRangeIsTakenOverHoweverLittleRemains(phase: Reply.Phase) async throws {
        let gate = Gate()
        let server = try LoopbackServer { request in
            if request.index == 3 { gate.open() }
            let stalls = request.index < 4 && request.headers[.range] == "bytes=200000-299999"
            return .file(data, for: request).fault(stalls ? .stall : .wait(gate), at: stalls ? phase : .body(after: 0))
        }
        try await fetch(server)
        try await server.waitForClosedConnections()
    }

    @Test func aRangeWithoutAReplyIsTakenOverWhenItIsTheLastOneLeft() async throws {
        let helpers = Gate()
        let lead = Gate()
        let server = try LoopbackServer { request in
            if request.index == 3 { helpers.open() }
            let reply: Reply = .file(data, for: request)
            if request.index < 4, request.headers[.range] == "bytes=200000-299999" {
                return reply.fault(.stall, at: .head(after: 0))
            }
            return reply.fault(.wait(request.index == 0 ? lead : helpers), at: .body(after: 0))
        }
        async let done: Void = fetch(server)
        // Once the next range has bytes, the lead cannot run on into the silent one.
        try await waitUntil("the second range is on disk") {
            (try? fixture.scratch.data("f.part"))?.dropFirst(100_000).prefix(99) == data[100_000..<100_099]
        }
        lead.open()
        try await done
    }

    @Test(arguments: 0..<5)
    func aRefusedConnectionCostsNoTryAndNoBytes(way: Int) async throws {
        let gate = Gate()
        let server = try LoopbackServer { request in
            if request.index == 3 { gate.open() }
            let refusals: [Reply] = [
                .text(status: 503), .text(status: 403), .text().fault(.reset, at: .head(after: 0)),
                .data(data, headers: [.eTag: "\"v1\""]),
                .slice(0..<400_000, of: DownloadFixture.other, headers: [.eTag: "\"node2\""]),
            ]
            return request.index > 0
                ? refusals[way]
                : .file(data, for: request).fault(.wait(gate), at: .body(after: 0)).throttled(bytesPerSecond: 2_000_000)
        }
        try await fetch(server)
        #expect(server.requests.count <= 7)
    }

    @Test func allConnectionsCutAtOnceCostOneTry() async throws {
        try await fetch(LoopbackServer { .file(data, for: $0).cut(after: 30_000) }, connections: 8, retries: 1)
    }

    @Test func smallFilesAndServersWithoutRangesUseOneConnection() async throws {
        let server = try LoopbackServer {
            $0.path == "/f" ? .data(data, headers: [.eTag: "\"v1\""]) : .file(data, for: $0)
        }
        try await fetch(server)
        try await fixture.fetch(server, "/small") {
            $0.connections = 8
            $0.overwrites = true
        }
        #expect(server.requests.count { $0.method == .get } == 2)
    }

    @Sendable private static func hasRoom() async throws -> Bool {
        try File(FileManager.default.temporaryDirectory.path, .read).freeSpace ?? .max > 5 << 30
    }

    /// The file is sparse, but room for all of it is checked first.
    @Test(.enabled("the temporary folder has less than 5 GiB free", hasRoom))
    func offsetsPastFourGibibytes() async throws {
        let size = 5 << 30
        let server = try LoopbackServer { request in
            let span = request.range(inFileOfSize: size) ?? 0..<size
            let headers: Headers = [
                .eTag: "\"v1\"", .contentRange: "bytes \(span.lowerBound)-\(span.upperBound - 1)/\(size)",
            ]
            return .chunks([Data("mark")], status: 206, headers: headers).fault(.stall, at: .end)
        }

        let task = Task { try await fixture.fetch(server) { $0.connections = 8 } }
        try await waitUntil("the last range has begun") {
            FileStatus(path: fixture.scratch["f.part"])?.size ?? 0 > size / 8 * 7
        }
        task.cancel()
        _ = await task.result
        #expect(try File(fixture.scratch["f.part"], .read).read(upTo: 4, at: Int64(size / 8 * 7)).text == "mark")
        #expect(try fixture.scratch.text("f.part.json").includes("\"start\":\(size / 8 * 7)"))
    }
}
