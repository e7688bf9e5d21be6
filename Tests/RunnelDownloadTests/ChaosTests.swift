import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Whatever the server and the disk do, there is one version's bytes under the final name, or an error and no file.
struct ChaosTests {
    private static let versions: [Data] = [
        .noise(200_000, seed: 1), .noise(200_000, seed: 2), .noise(150_000, seed: 3),
    ]

    /// Real time, a hundred times as fast, so that saves and takeovers happen within a short run.
    private struct HurriedClock: Clock {
        var now: ContinuousClock.Instant { start + (ContinuousClock.now - start) * 100 }
        var minimumResolution: Duration { .zero }
        private let start: ContinuousClock.Instant = .now

        func sleep(until deadline: ContinuousClock.Instant, tolerance: Duration?) async throws {
            try await Task.sleep(until: start + (deadline - start) / 100)
        }
    }

    /// A server whose validators are honest, and nothing else.
    private struct Server {
        var random: SeededRandom
        var version: Int = 0
        var isCalm: Bool = false
        let labels: Int

        mutating func reply(to request: Request) throws -> Response {
            let fault = isCalm ? -1 : random.number(0...15)
            if fault == 0 { version = random.number(0...2) }
            if fault == 1 { throw HTTPError.connectionLost("Refused.") }
            if fault == 2 { return Response(status: random.pick([403, 416, 503])) }
            let data = versions[version]
            var headers: Headers = ["Accept-Ranges": "bytes"]
            headers[.eTag] = ["\"\(version)\"", "W/\"\(version)\"", nil, nil][labels]
            headers[.lastModified] =
                labels == 3 ? nil : HTTPDate.format(Date(timeIntervalSince1970: 1e9 + Double(version)))
            var span = 0..<data.count
            var status: HTTPStatus = .ok
            // `If-Range` is ignored throughout.
            if let (first, last) = request.headers[.range]?.cut(at: "=").after?.cut(at: "-"), let start = Int(first),
                fault != 3
            {
                guard start < data.count else {
                    return Response(status: 416, headers: [.contentRange: "bytes */\(data.count)"])
                }
                let end = min(data.count, Int(last ?? "").map { $0 + 1 } ?? .max)
                let bent: [Int: Range<Int>] = [
                    4: random.number(0...start)..<end, 5: start..<random.number(start + 1...end), 6: start..<data.count,
                    7: random.number(start...end - 1)..<end,
                ]
                span = bent[fault] ?? start..<end
                status = fault == 8 ? .ok : .partialContent
                headers[.contentRange] =
                    "bytes \(span.lowerBound)-\(span.upperBound - 1)/\(fault == 9 ? "*" : "\(data.count)")"
            }
            if fault == 10 { headers[.transferEncoding] = "chunked" } else { headers[.contentLength] = "\(span.count)" }
            let isCut = fault > 10
            let pieces = random.split(
                data[span].prefix(isCut ? random.number(0...span.count) : .max), largest: 20_000)
            let body = ResponseBody(
                chunks: chunks(pieces, thenThrowing: isCut ? HTTPError.connectionLost("Cut.") : nil))
            return Response(head: ResponseHead(status: status, headers: headers), body: body)
        }
    }

    /// A disk that fails at one step. After a crash no step happens, and what was not synced is lost.
    private struct Disk {
        var stepsLeft: Int
        let crashes: Bool
        var unsynced: [Range<Int64>] = []

        mutating func perform(_ change: DiskChange) throws {
            stepsLeft -= 1
            if stepsLeft == -1 || (crashes && stepsLeft < 0) {
                throw FileError(.unwritable, "disk", because: "it failed")
            }
            if case .write(let range) = change { unsynced.append(range) }
            if change == .sync || change == .truncate { unsynced = [] }
        }
    }

    /// Runs one download, and checks the two outcomes. Returns whether it succeeded.
    private func run(_ server: Locked<Server>, disk: Disk, options: DownloadOptions, in scratch: Scratch) async throws
        -> Bool
    {
        let state = Locked(disk)
        var options = options
        options.tuning.smallestShare = 20_000
        options.tuning.willChangeDisk = { change in try state.withLock { try $0.perform(change) } }
        let stub = StubTransport { request in try server.withLock { try $0.reply(to: request) } }
        var client = stub.client()
        client.clock = HurriedClock()
        let error = await thrown {
            try await client.download(
                "http://a.test/f", to: scratch["f"], options: options
            ) {
                #expect($0.reason?.includes("damaged") != true, "The journal claimed bytes that were not on disk.")
            }
        }
        if disk.crashes, let name = ["f", "f.part"].first(where: scratch.files.contains) {
            for range in state.current.unsynced {
                try File(scratch[name], .update).write(Data(count: range.count), at: range.lowerBound)
            }
        }
        guard error == nil else {
            #expect(!scratch.files.contains("f"), "\(error?.text ?? "")")
            return false
        }
        let index: Int? = Self.versions.firstIndex(of: try scratch.data("f"))
        #expect(options.checksum == nil ? index != nil : index == 0)
        return true
    }

    @Test(arguments: 0..<150)
    func randomFaults(seed: Int) async throws {
        let scratch = try Scratch()
        var random = SeededRandom(seed: seed)
        let server = Locked(Server(random: SeededRandom(seed: ~seed), labels: random.number(0...3)))
        var options = DownloadOptions(
            connections: random.pick([1, 2, 5]), retry: .quick(random.number(0...3)))
        if random.number(0...2) == 0 { options.checksum = try Self.versions[0].checksum }
        if random.number(0...3) == 0 { options.mirrors = ["http://b.test/f"] }
        for _ in 0..<5 {
            let disk = Disk(stepsLeft: random.number(0...40), crashes: random.pick([true, false]))
            if try await run(server, disk: disk, options: options, in: scratch) { return }
        }
        server.withLock {
            $0.isCalm = true
            $0.version = 0
        }
        #expect(try await run(server, disk: Disk(stepsLeft: .max, crashes: false), options: options, in: scratch))
        #expect(scratch.files == ["f"])
    }

    @Test(arguments: [1, 3])
    func aCrashAtEachStepOfAResumeAndOfARestart(connections: Int) async throws {
        let options = DownloadOptions(connections: connections, retry: .quick(0))
        for nextVersion in 0...1 {
            for step in 0..<200 {
                let scratch = try Scratch()
                let server = Locked(Server(random: SeededRandom(seed: 0), isCalm: true, labels: 0))
                #expect(try await !run(server, disk: Disk(stepsLeft: 8, crashes: false), options: options, in: scratch))
                server.withLock { $0.version = nextVersion }
                if try await run(server, disk: Disk(stepsLeft: step, crashes: true), options: options, in: scratch) {
                    break
                }
                #expect(
                    try await run(server, disk: Disk(stepsLeft: .max, crashes: false), options: options, in: scratch))
                #expect(try scratch.data("f") == Self.versions[nextVersion])
            }
        }
    }
}
