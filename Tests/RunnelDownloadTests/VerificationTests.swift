import RunnelDigest
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

private let data: Data = DownloadFixture.data
private let other: Data = DownloadFixture.other

/// Checksums, and the mirrors that they allow.
struct VerificationTests {
    private let fixture: DownloadFixture
    private let right: Checksum

    init() throws {
        fixture = try DownloadFixture()
        right = try data.checksum
    }

    @Test(arguments: [("md5", "MD5:"), ("sha1", "sha-1="), ("sha256", ""), ("sha512", "SHA-512=")])
    func eachAlgorithmAgreesWithCoreutils(name: String, prefix: String) async throws {
        let scratch = try Scratch()
        try scratch.write("f", data)
        let line = try await Child(script: "\(name)sum f", in: scratch.root).finish().output
        let checksum = try Checksum(prefix + line.text.cut(at: " ").before.uppercased())
        #expect(try ChecksumList(data: line)["f"] == checksum)
        try await fixture.fetch(LoopbackServer(.data(data))) { $0.checksum = checksum }
        #expect(try fixture.holds())
    }

    @Test func blake2bAgreesWithCoreutils() async throws {
        let scratch = try Scratch()
        try scratch.write("f", data)
        let line = try await Child(script: "b2sum f", in: scratch.root).finish().output
        let list = try ChecksumList(data: line, name: "B2SUMS")
        try await fixture.fetch(LoopbackServer(.data(data))) { $0.checksumList = list }
        #expect(try fixture.holds())
    }

    @Test(arguments: [true, false]) func bytesThatFailedAreNotTrustedLater(keepsChecksum: Bool) async throws {
        let spoiled = Data([data[0] ^ 1]) + data.dropFirst()
        let server = try LoopbackServer { .file($0.index == 0 ? spoiled : data, for: $0) }
        #expect(await thrown { try await fixture.fetch(server) { $0.checksum = right } } is ChecksumError)
        try await fixture.fetch(server) { $0.checksum = keepsChecksum ? right : nil }
        #expect(try fixture.holds() && fixture.restarts == ["The partial file has failed its checksum."])
    }

    @Test func aMirrorsBytesAreNotBlamedForAnotherSources() async throws {
        let server = try LoopbackServer { request in
            request.path == "/f" ? .file(other, for: request) : .file(data, for: request).cut(after: 300_000)
        }
        for _ in 0..<2 {
            _ = try? await fixture.fetch(server, fixture.reports.current.isEmpty ? "/f" : "/mirror", retries: 0) {
                $0.checksum = right
                $0.mirrors = [server.url("/mirror")]
            }
        }
        #expect(try fixture.holds() && server.ranges.last != .some(nil))
    }

    @Test func listsWithALoneHashOtherAlgorithmsOrFolders() async throws {
        #expect(try ChecksumList(data: Data("\(right.hex.uppercased())\r\n"))["any"] == right)
        let long = String(repeating: "a", count: 96)
        let list = try ChecksumList(
            data: Data("\(long)  a/f\nSHA384 (a/f) = \(long)\n\(right.hex)  a/f\n\(long.prefix(64))  b/f\n"))
        try await fixture.fetch(LoopbackServer(.data(data)), "/pub/a/f") { $0.checksumList = list }
        #expect(try fixture.holds())
    }

    @Test(arguments: ["/model/f", "/model/onnx/f"], ["f", "renamed"])
    func theURLTellsEntriesOfOneNameApart(path: String, name: String) async throws {
        var options = DownloadOptions()
        options.checksumList = try ChecksumList(
            data: Data("\(Data("/model/f").checksum.hex)  ./f\n\(Data("/model/onnx/f").checksum.hex)  ./onnx/f\n"))
        let server = try LoopbackServer { .text($0.path) }
        try await server.client().download(path, to: fixture.scratch[name], options: options)
        #expect(try fixture.scratch.text(name) == path)
    }

    @Test func aMistypedChecksumCostsNoSecondTransfer() async throws {
        let server = try LoopbackServer { .file(data, for: $0) }
        for digit in ["0", "1"] {
            let error =
                await thrown {
                    try await fixture.fetch(server) { $0.checksum = .sha256(String(repeating: digit, count: 64)) }
                } as? ChecksumError
            #expect(
                error?.actual == right && error?.description.includes("\(right)") == true
                    && fixture.scratch.files == ["f.part", "f.part.json"])
        }
        #expect(
            await thrown { try await fixture.fetch(server) { $0.checksum = .sha256("abc") } }?.kind == .invalidRequest)
        try await fixture.fetch(server) { $0.checksum = right }
        #expect(try await fixture.fetch(server) { $0.checksum = right }.wasCurrent && fixture.holds())
        #expect(server.ranges == [nil, "bytes=334464-"])
    }

    @Test func aChecksumResumesAcrossValidatorsAndStartsOverOnceIfThatWasWrong() async throws {
        let server: LoopbackServer = try .cutOnce(
            first: { .file(other, for: $0) }, later: { .file(data, for: $0, eTag: "\"\($0.index)\"") })
        try await fixture.fetch(server) { $0.checksum = right }
        #expect(
            try fixture.holds() && server.ranges == [nil, "bytes=300000-", nil]
                && server.requests[1].headers[.ifRange] == nil)
    }

    @Test func bytesJoinedUnderAChecksumAreNotTrustedWithoutIt() async throws {
        let server = try LoopbackServer { request in
            request.index < 2
                ? .file(request.index == 0 ? data : other, for: request, eTag: "\"v\(request.index + 1)\"").cut(
                    after: 100_000) : request.index == 2 ? .text(status: 404) : .file(data, for: request)
        }
        _ = try? await fixture.fetch(server) { $0.checksum = right }
        try await fixture.fetch(server)
        #expect(try fixture.holds() && server.ranges.last == .some(nil))
    }

    @Test(arguments: [true, false])
    func theServersOwnDigestIsChecked(isRight: Bool) async throws {
        let digest = Data(try Digest.hash(data, by: .sha256)).base64EncodedString()
        let server = try LoopbackServer(
            .data(isRight ? data : other, headers: ["Repr-Digest": "crc32=:AAAA:, SHA-256=:\(digest):"]))
        let error = await thrown { try await fixture.fetch(server) }
        #expect(isRight ? error == nil : error is ChecksumError && fixture.scratch.files.isEmpty)
    }

    @Test func listsAreReadAsPeopleSaveThem() async throws {
        let a = String(repeating: "a", count: 64)
        let b = String(repeating: "b", count: 64)
        let text =
            "# made today\r\n\r\n\(a.uppercased()) *./a b.iso \r\nSHA2-256(x (1).iso)= \(b)\r\n\(a)  one/twin\r\n\(b)  two/twin\r\n\\\(a)  back\\\\slash"
        let signed =
            "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n\(text)\n-----BEGIN PGP SIGNATURE-----\nxyz\n"
        for bytes in [Data("\u{FEFF}" + text), Data([0xFF, 0xFE]) + text.utf8.flatMap { [$0, 0] }, Data(signed)] {
            let list = try ChecksumList(data: bytes)
            #expect(
                ["out/a b.iso", "x (1).iso", "two/twin", "twin", "absent"].map { list[$0]?.description.last } == [
                    "a", "b", "b", nil, nil,
                ])
        }
        #expect(
            await thrown { try ChecksumList(data: Data("\(a)  x\n\n\(a.dropLast())  y")) }?.text.includes("line 3")
                == true)
        let server = try LoopbackServer(.data(data))
        let list = try ChecksumList(data: Data(text))
        #expect(
            await thrown { try await fixture.fetch(server) { $0.checksumList = list } } is ChecksumError
                && server.requests.isEmpty)
    }

    @Test(arguments: [true, false])
    func mirrorsWorkTogetherUnderAChecksumAndAloneIfThatFails(isMirrorStale: Bool) async throws {
        let gate = Gate()
        let main = try LoopbackServer {
            .file(data, for: $0).fault(.wait(gate), at: .body(after: 0)).throttled(bytesPerSecond: 1_000_000)
        }
        let mirror = try LoopbackServer { request in
            gate.open()
            return .file(isMirrorStale ? other : data, for: request, eTag: "\"m\"")
        }
        var options = DownloadOptions(connections: 2)
        options.checksum = right
        options.mirrors = [mirror.url("/f")]
        options.tuning.smallestShare = 50_000
        _ = try await main.client(.bearer { "s3" }).download(
            .get("/f", headers: [.cookie: "s3"]), to: .file(fixture.scratch["f"]), options: options
        ) { _ in }
        #expect(try fixture.holds() && mirror.ranges.first == "bytes=200000-399999")
        #expect(!mirror.requests.contains { $0.headers.contains { $0.value.includes("s3") } })
    }

    @Test func withoutAChecksumAMirrorStartsFromZero() async throws {
        let main: LoopbackServer = try .cutOnce(later: { _ in .text(status: 404) })
        let mirror = try LoopbackServer { .file(other, for: $0) }
        try await fixture.fetch(main) { $0.mirrors = [main.url("/gone"), mirror.url("/f")] }
        #expect(try fixture.holds(other) && mirror.ranges == [nil])
    }
}
