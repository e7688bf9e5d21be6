import Glibc
import RunnelDigest
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

private let data: Data = DownloadFixture.data
private let other: Data = DownloadFixture.other

/// The ways in which servers and other programs could lead a download to a wrong file.
struct IntegrityTests {
    private let fixture: DownloadFixture

    private var scratch: Scratch { fixture.scratch }

    init() throws { fixture = try DownloadFixture() }

    // MARK: Validators that collide

    @Test(arguments: [true, false])
    func aFileThatWasStillFreshIsComparedBeforeItIsJoined(hasChanged: Bool) async throws {
        let moment = Date(timeIntervalSince1970: 1e9)
        let server = try LoopbackServer { request in
            let bytes = hasChanged && request.index > 0 ? other : data
            let reply = Reply.file(bytes, for: request, lastModified: moment, headers: [.date: HTTPDate.format(moment)])
            return request.index == 0 ? reply.cut(after: 300_000) : reply
        }
        try await fixture.fetch(server)
        #expect(try fixture.holds(hasChanged ? other : data) && fixture.restarts.count == (hasChanged ? 1 : 0))
        #expect(server.ranges[1] == "bytes=\(300_000 - 65536)-")
    }

    /// Two disk images, which differ in their header and share their padding.
    @Test(arguments: [true, false])
    func aRedirectToAnotherPathIsComparedAtBothEnds(hasChanged: Bool) async throws {
        let next = hasChanged ? other.prefix(100) + data.dropFirst(100) : data
        let server = try LoopbackServer { request in
            switch request.path {
            case "/f": .redirect(to: request.index == 0 ? "/1/f" : "/2/f")
            case "/1/f": .file(data, for: request).cut(after: 300_000)
            default: .file(next, for: request)
            }
        }
        try await fixture.fetch(server)
        #expect(try fixture.holds(next) && fixture.restarts.count == (hasChanged ? 1 : 0))
    }

    /// As during a rolling deploy.
    @Test(arguments: [true, false])
    func pathsThatTakeTurnsDoNotVouchForEachOther(isPiped: Bool) async throws {
        let next = other.prefix(100) + data[100..<350_000] + other.suffix(50_000)
        let server = try LoopbackServer { request in
            switch request.path {
            case "/f": .redirect(to: request.index % 4 == 0 ? "/1/f" : "/2/f")
            case "/1/f": .file(data, for: request).cut(after: request.index == 1 ? 300_000 : .max)
            default: .file(next, for: request)
            }
        }
        guard isPiped else {
            try await fixture.fetch(server)
            return #expect(try fixture.holds(data) || fixture.holds(next))
        }
        let body = try server.client().resumingBytes(for: .get("/f"), options: DownloadOptions(retry: .quick(3)))
        #expect(data.starts(with: await body.outcome().elements.joined()))
    }

    @Test func aPathThatIsNewEachTimeStillResumes() async throws {
        let server = try LoopbackServer { request in
            request.path == "/f"
                ? .redirect(to: "/token\(request.index)/f") : .file(data, for: request).cut(after: 300_000)
        }
        try await fixture.fetch(server)
        #expect(try fixture.holds() && fixture.restarts.isEmpty && !server.ranges.dropFirst(2).contains(nil))
    }

    @Test(arguments: [true, false])
    func whatAnotherConnectionBroughtIsComparedToo(hasChanged: Bool) async throws {
        let stalling = Locked(true)
        let next = hasChanged ? data.prefix(100_000) + other.dropFirst(100_000) : data
        let server = try LoopbackServer { request in
            stalling.current
                ? Reply.file(data, for: request).fault(.stall, at: .body(after: 80_000)) : .file(next, for: request)
        }
        let first = Task {
            try await fixture.fetch(server) {
                $0.connections = 2
                $0.tuning.smallestShare = 150_000
            }
        }
        try await waitUntil("both have bytes") {
            (try? scratch.data("f.part")).map { $0.count > 250_000 && $0.starts(with: data.prefix(80_000)) } == true
        }
        first.cancel()
        _ = await first.result
        stalling.replace(with: false)
        try await fixture.fetch(server)
        #expect(try fixture.holds(next) && fixture.restarts.count == (hasChanged ? 1 : 0))
    }

    @Test func anotherQueryIsComparedAtBothEnds() async throws {
        let next = other.prefix(100) + data.dropFirst(100)
        let server = try LoopbackServer.cutOnce(later: { .file(next, for: $0) })
        #expect(await thrown { try await fixture.fetch(server, "/f?id=1", retries: 0) } != nil)
        try await fixture.fetch(server, "/f?id=2")
        #expect(try fixture.holds(next))
    }

    @Test func extraConnectionsTakeNothingFromAnotherPath() async throws {
        let gate = Gate()
        let server = try LoopbackServer { request in
            switch request.path {
            case "/f": .redirect(to: request.index == 0 ? "/1/f" : "/2/f")
            case "/1/f": .file(data, for: request).fault(.wait(gate), at: .body(after: 1000))
            default: .file(other, for: request)
            }
        }
        async let file = fixture.fetch(server) {
            $0.connections = 2
            $0.tuning.smallestShare = 50_000
        }
        try await waitUntil("the other path has answered") { server.requests.contains { $0.path == "/2/f" } }
        gate.open()
        #expect(try await file.size == 400_000 && fixture.holds())
    }

    // MARK: Other programs

    @Test(arguments: ["truncate -s 1000 f.part", "rm f.part", "cp f.part copy && mv copy f.part"], [true, false])
    func aPartialFileThatIsChangedMeanwhileIsNeverASuccess(script: String, hasChecksum: Bool) async throws {
        let gate = Gate()
        let server = try LoopbackServer { .file(data, for: $0).fault(.wait(gate), at: .body(after: 200_000)) }
        let checksum = hasChecksum ? try data.checksum : nil
        async let error = thrown { try await fixture.fetch(server) { $0.checksum = checksum } }
        try await waitUntil("half has been written") { FileStatus(path: scratch["f.part"])?.size == 200_000 }
        try await Child(script: script, in: scratch.root).finish()
        gate.open()
        #expect(await error?.file?.kind == .unwritable && !scratch.files.contains("f"))
        try await fixture.fetch(server) { $0.checksum = checksum }
        #expect(try fixture.holds())
    }

    @Test func anotherProgramsPartialFileIsLeftAlone() async throws {
        let server = try LoopbackServer { .file(data, for: $0) }
        try scratch.write("f.part", other.prefix(1000))
        #expect(await thrown { try await fixture.fetch(server) }?.file?.kind == .exists)
        #expect(try scratch.files == ["f.part"] && scratch.data("f.part") == other.prefix(1000))
        try await fixture.fetch(server) { $0.overwrites = true }
        #expect(try fixture.holds())
    }

    @Test func aPartialFileThatStartsAsThisOneDoesIsReplaced() async throws {
        try scratch.write("f.part", data.prefix(100_000))
        try await fixture.fetch(LoopbackServer { .file(data, for: $0) })
        #expect(try fixture.holds())
    }

    @Test func aria2sPartialFileIsNotTakenUp() async throws {
        let holed = Data(count: 100_000) + data[100_000..<300_000]
        try scratch.write("f", holed)
        try scratch.write("f.aria2", "control")
        let error = await thrown {
            try await fixture.fetch(LoopbackServer { .file(data, for: $0) }) { $0.resumesByOverlap = true }
        }
        #expect(try error?.text.includes("aria2") == true && scratch.data("f") == holed)
    }

    // MARK: Hashes that servers offer

    private func offer(_ header: String, of bytes: Data) throws -> Headers {
        let sha256 = Data(try Digest.hash(bytes, by: .sha256))
        let values = [
            "Repr-Digest": "sha-256=:\(sha256.base64EncodedString()):", "X-Checksum-Sha256": Array(sha256).hex,
            "x-amz-checksum-sha256": sha256.base64EncodedString(), "X-Linked-Etag": "\"\(Array(sha256).hex)\"",
            "Content-Digest": "sha-256=:\(sha256.base64EncodedString()):",
            "Content-MD5": Data(try Digest.hash(bytes, by: .md5)).base64EncodedString(),
            "x-goog-hash": "crc32c=AAAAAA==, md5=\(Data(try Digest.hash(bytes, by: .md5)).base64EncodedString())",
        ]
        return Headers(values.filter { $0.key == header })
    }

    @Test(arguments: [
        "Repr-Digest", "X-Checksum-Sha256", "x-amz-checksum-sha256", "x-goog-hash", "X-Linked-Etag", "Content-Digest",
        "Content-MD5",
    ])
    func anOfferedHashIsCheckedAndNamed(header: String) async throws {
        let headers = try offer(header, of: data)
        let error = await thrown { try await fixture.fetch(LoopbackServer(.data(other, headers: headers))) }
        #expect(error is ChecksumError && error?.text.includes(header) == true && scratch.files.isEmpty)
        try await fixture.fetch(LoopbackServer(.data(data, headers: headers)))
        #expect(try fixture.holds())
    }

    @Test(arguments: ["X-Checksum-Sha256", "Content-Digest", "Content-MD5"], ["/f", "/f?signed"])
    func anOfferedHashDecidesWhetherAFileIsCurrent(header: String, target: String) async throws {
        // The last two describe each reply's own body.
        let server = try LoopbackServer { request in
            let body =
                request.method == .head && header == "Content-Digest"
                ? Data() : data[request.range(inFileOfSize: data.count) ?? 0..<data.count]
            return .file(
                data, for: request, headers: (try? offer(header, of: header.hasPrefix("X") ? data : body)) ?? [:])
        }
        try File(scratch.write("f", other), .read).setModified(Date(timeIntervalSince1970: 1_600_000_000))
        #expect(await thrown { try await fixture.fetch(server, target) }?.file?.kind == .exists)
        try scratch.write("f", data)
        #expect(try await fixture.fetch(server, target).wasCurrent)
        try scratch.write("f", data.prefix(100_000))
        try await fixture.fetch(server, target) { $0.resumesByOverlap = true }
        #expect(try fixture.holds())
    }

    @Test func aHashOnTheRedirectIsCheckedToo() async throws {
        var headers = try offer("X-Linked-Etag", of: data)
        headers[.location] = "/cdn"
        let server = try LoopbackServer(.text(status: 302, headers: headers), .data(other))
        #expect(await thrown { try await fixture.fetch(server) } is ChecksumError)
    }

    @Test func hashesOfSomethingElseAreIgnored() async throws {
        var recompressed = try offer("x-goog-hash", of: other)
        recompressed["x-goog-stored-content-encoding"] = "gzip"
        let composite = try #require(try offer("x-amz-checksum-sha256", of: other).first).value + "-3"
        let gitObject = "\"\(String(repeating: "a", count: 40))\""
        for headers in [recompressed, ["x-amz-checksum-sha256": composite], ["X-Linked-Etag": gitObject]] {
            try await fixture.fetch(LoopbackServer(.data(data, headers: headers)))
            #expect(try fixture.holds() && unlink(scratch["f"]) == 0)
        }
    }

    @Test func aLaterRunChecksTheHashThatTheFirstWasOffered() async throws {
        let headers = try offer("X-Checksum-Sha256", of: data)
        let damaged = data.dropLast(10) + other.suffix(10)
        let server = try LoopbackServer.cutOnce(
            first: { .file(data, for: $0, headers: headers) }, later: { .file(damaged, for: $0) })
        #expect(await thrown { try await fixture.fetch(server, retries: 0) }?.kind == .connectionLost)
        #expect(await thrown { try await fixture.fetch(server) }?.text.includes("X-Checksum-Sha256") == true)
    }

    // MARK: Methods

    @Test(arguments: [true, false])
    func aPOSTIsNeverSplitAndIsRepeatedOnlyIfThatIsAllowed(isAllowed: Bool) async throws {
        let server = try LoopbackServer.cutOnce()
        var options = DownloadOptions(connections: 4, retry: .quick(3))
        options.retry.repeatsAnyMethod = isAllowed
        options.tuning.smallestShare = 20_000
        let error = await thrown {
            try await server.client().download(
                .post("/export"), to: .file(scratch["f"]), options: options)
        }
        #expect((error == nil) == isAllowed && server.ranges == (isAllowed ? [nil, nil] : [nil]))
    }

    // MARK: Running again

    /// A server that answers HEAD with `head`, if that is given.
    private func server(head: Reply?) throws -> LoopbackServer {
        try LoopbackServer { request in
            if request.method == .head, let head { return head }
            return .file(request.path == "/longer" ? data + other : data, for: request)
        }
    }

    @Test(arguments: [nil, Reply.text(status: 403), .text()])
    func aRerunOverACurrentFileTransfersNoBody(head: Reply?) async throws {
        let server = try server(head: head)
        try await fixture.fetch(server)
        #expect(try await fixture.fetch(server).wasCurrent && server.bodyBytesSent == data.count)
    }

    @Test func filesThatOnlyHaveTheNamesOfWorkingFilesAreLeftBesideACurrentOne() async throws {
        let server = try server(head: nil)
        try await fixture.fetch(server)
        for name in ["f.part", "f.part.json"] { try scratch.write(name, "mine") }
        #expect(try await fixture.fetch(server).wasCurrent && scratch.files == ["f", "f.part", "f.part.json"])
    }

    @Test(arguments: [false, true])
    func anEqualCopyIsCurrentAndGetsTheServersTime(overwrites: Bool) async throws {
        let inode = FileStatus(path: try scratch.write("f", data))?.inode
        #expect(try await fixture.fetch(server(head: nil)) { $0.overwrites = overwrites }.wasCurrent && fixture.holds())
        let status = FileStatus(path: scratch["f"])
        #expect(status?.inode == inode && status?.modified == Date(timeIntervalSince1970: 1_600_000_000))
    }

    @Test(arguments: ["f.part", "f.part.json", "f.runnel-new"])
    func aSuccessLeavesNoFileOfAKilledRun(name: String) async throws {
        let server = try server(head: nil)
        for _ in 0..<2 {
            try scratch.write(name, "")
            try await fixture.fetch(server)
            #expect(try fixture.holds())
        }
    }

    /// Builds often give every release the same time.
    @Test func aFileOfTheSameTimeAndAnotherSizeIsNotCurrent() async throws {
        let server = try server(head: .text(status: 403))
        try await fixture.fetch(server)
        try await fixture.fetch(server, "/longer") { $0.overwrites = true }
        #expect(try fixture.holds(data + other))
    }

    @Test(arguments: ["\"v1\"", nil])
    func aComparisonOutlivesALostConnection(eTag: String?) async throws {
        let undated: @Sendable (RecordedRequest) -> Reply = { .file(data, for: $0, eTag: eTag, lastModified: nil) }
        try scratch.write("f", data)
        #expect(try await fixture.fetch(.cutOnce(first: undated, later: undated)).wasCurrent)
    }

    @Test func aMirrorThatDiffersOnlyInItsQueryIsTried() async throws {
        let server = try LoopbackServer { .data($0.target == "/f?m=2" ? data : other) }
        let checksum = try data.checksum
        try await fixture.fetch(server, "/f?m=1") {
            $0.checksum = checksum
            $0.mirrors = [server.url("/f?m=2")]
        }
        #expect(try fixture.holds())
    }

    @Test func aLocalFileThatIsMerelyNewerIsNotCurrent() async throws {
        let server = try server(head: .text(status: 405))
        try File(scratch.write("f", other), .update).setModified(Date(timeIntervalSince1970: 1_700_000_000))
        #expect(try await thrown { try await fixture.fetch(server) }?.file?.kind == .exists && fixture.holds(other))
    }

    @Test(arguments: [true, false], [true, false])
    func withoutADateTheBytesDecide(isEqual: Bool, overwrites: Bool) async throws {
        let local = isEqual ? data : data.dropLast() + [~data[data.count - 1]]
        try scratch.write("f", local)
        let server = try LoopbackServer { .file(data, for: $0, lastModified: nil) }
        let file = try? await fixture.fetch(server) { $0.overwrites = overwrites }
        #expect(file?.wasCurrent == (isEqual || overwrites ? isEqual : nil))
        #expect(try fixture.holds(overwrites ? data : local))
    }

    @Test func aDownloadCanStartAgainAsSoonAsItsLoopIsLeft() async throws {
        let server = try LoopbackServer { request in
            request.index < 5
                ? Reply.file(data, for: request).fault(.stall, at: .body(after: 70_000)) : .file(data, for: request)
        }
        let client = server.client()
        for _ in 0..<5 {
            for try await progress in client.downloading(.get("/f"), to: .file(scratch["f"]))
            where progress.phase == .transferring { break }
        }
        try await client.download("/f", to: scratch["f"])
        #expect(try fixture.holds())
    }
}
