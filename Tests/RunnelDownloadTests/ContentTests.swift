import RunnelKit
import RunnelTesting
import TestSupport
import Testing

private let data: Data = DownloadFixture.data

/// Replies whose bytes are not simply the file: web pages and encoded bodies.
struct ContentTests {
    private static let pageText: String = "<!-- sso -->\n<!DOCTYPE html><TITLE>\n Sign  in</TITLE>"
    private static let page: Reply = .text(pageText, headers: [.contentType: "text/html; charset=utf-8"])
    private static let gzip: Headers = [.contentEncoding: "gzip"]

    private let fixture: DownloadFixture
    private let packed: Data

    private var scratch: Scratch { fixture.scratch }

    init() throws {
        fixture = try DownloadFixture()
        packed = try data.compressed()
    }

    private func packedServer(cut: Int = .max) throws -> LoopbackServer {
        try LoopbackServer { [packed] in Reply.file(packed, for: $0, headers: Self.gzip).cut(after: cut) }
    }

    // MARK: Web pages

    @Test(arguments: ["model.gguf", "latest", "get.php?id=7", "weights.q4km"])
    func aWebPageIsNotSavedAsAnotherKindOfFile(name: String) async throws {
        let server = try LoopbackServer(Self.page)
        let error = await thrown { try await server.client().download("/" + name, to: scratch.root + "/") }
        #expect(error?.transport?.cause == .webPage && error?.text.includes("titled \"Sign in\"") == true)
        #expect(scratch.files.isEmpty && server.requests.count == 1)
        #expect(
            try await server.client().resumingBytes(for: .get("/" + name)).outcome().error?.transport?.cause == .webPage
        )
    }

    @Test func aWebPageIsKnownInAnyEncoding() async throws {
        let html: Headers = [.contentType: "application/xhtml+xml"]
        let replies: [Reply] = [
            .text("\u{FEFF}\r\n" + Self.pageText, headers: html),
            .data(Data([0xFF, 0xFE] + Self.pageText.utf8.flatMap { [$0, 0] }), headers: html),
            .data(
                try Data(Self.pageText).compressed(), headers: [.contentType: "text/html", .contentEncoding: "gzip"]),
        ]
        for reply in replies {
            #expect(await thrown { try await fixture.fetch(LoopbackServer(reply)) }?.text.includes("Sign in") == true)
        }
    }

    @Test(arguments: [false, true])
    func aWebPageLeavesAPartialFileAsItIs(hasChecksum: Bool) async throws {
        let server = try LoopbackServer { $0.index == 1 ? Self.page : Reply.file(data, for: $0).cut(after: 300_000) }
        let checksum = hasChecksum ? try data.checksum : nil
        #expect(
            await thrown { try await fixture.fetch(server) { $0.checksum = checksum } }?.transport?.cause == .webPage)
        try await fixture.fetch(server) { $0.checksum = checksum }
        #expect(try fixture.holds() && fixture.restarts.isEmpty)
    }

    @Test func whatIsNoPageOrWasAskedForIsSaved() async throws {
        let server = try LoopbackServer { request in
            switch request.path {
            case "/mislabelled.csv": .text("a,b\n", headers: [.contentType: "text/html"])
            case "/attached.zip":
                .text("<html>", headers: [.contentType: "text/html", .contentDisposition: "attachment"])
            case "/plain.txt": .text("<html>", headers: [.contentType: "text/plain"])
            default: Self.page
            }
        }
        let client = server.client()
        for name in ["mislabelled.csv", "attached.zip", "plain.txt", "a.HTM", "b.xhtml", ""] {
            try await client.download("/" + name, to: scratch.root + "/")
        }
        try await client.download("/listing.zip", to: scratch["listing.html"])
        try await client.download("/hashed", to: scratch["hashed"], checksum: Data(Self.pageText).checksum)
        var options = DownloadOptions()
        options.allowsHTML = true
        try await client.download("/allowed.zip", to: scratch["allowed.zip"], options: options)
        #expect(scratch.files.count == 9)
    }

    // MARK: Encodings

    @Test(arguments: [("rows.csv", true), ("rows.csv.gz", false), ("rows.TGZ", false)])
    func aBodyIsDecodedUnlessItsNameSaysThatItIsPacked(name: String, isDecoded: Bool) async throws {
        let server = try packedServer(cut: 150_000)
        let options = DownloadOptions(retry: .quick(1))
        let file = try await server.client().download("/", to: scratch[name], options: options)
        let expected = isDecoded ? data : packed
        #expect(try scratch.files == [name] && scratch.data(name) == expected && file.size == expected.count)
        #expect(
            try await server.client().resumingBytes(for: .get("/" + name), options: options).collect(upTo: .max)
                == expected)
    }

    @Test func anArchiveThatIsDeflatedOnItsWayIsStillThatArchive() async throws {
        var input = packed
        let deflated = try ZStream(deflating: .zlib).step(&input, limit: 2 * packed.count, flush: .finish)
        let server = try LoopbackServer(.data(deflated, headers: [.contentEncoding: "deflate"]))
        try await server.client().download("/?once", to: scratch["rows.csv.gz"])
        #expect(try scratch.data("rows.csv.gz") == packed)
    }

    @Test(arguments: ["rows.csv", "rows.gz"], [false, true])
    func theFormThatHasTheChecksumIsKept(name: String, isDecoded: Bool) async throws {
        let server = try packedServer()
        let form = isDecoded ? data : packed
        try await server.client().download("/", to: scratch[name], checksum: form.checksum)
        #expect(try scratch.files == [name] && scratch.data(name) == form)
        let piped = try server.client().resumingBytes(
            for: .get("/" + name), options: DownloadOptions(checksum: form.checksum))
        #expect(try await piped.collect(upTo: .max) == (name == "rows.gz" ? packed : data))
        #expect(
            await thrown { try await fixture.fetch(server) { $0.checksum = try? Data("x").checksum } } is ChecksumError)
    }

    @Test func aPipeGetsTheInnerArchiveThatHasTheChecksum() async throws {
        let server = try LoopbackServer(.data(packed.compressed(), headers: Self.gzip))
        let body = try server.client().resumingBytes(
            for: .get("/a.tar.gz"), options: DownloadOptions(checksum: packed.checksum))
        #expect(try await body.collect(upTo: .max) == packed)
    }

    @Test func aDecodedFileIsCurrentByItsTrailerOrElseByItsBytes() async throws {
        let server = try packedServer()
        try await fixture.fetch(server)
        #expect(try await fixture.fetch(server).wasCurrent && server.bodyBytesSent == packed.count + 8)
        try scratch.write("f", data)
        #expect(try await fixture.fetch(server).wasCurrent)
        for other in [DownloadFixture.other, packed] {
            try File(scratch.write("f", other), .read).setModified(Date(timeIntervalSince1970: 1_600_000_000))
            #expect(await thrown { try await fixture.fetch(server) }?.file?.kind == .exists)
        }
        // What curl has saved is the start of the encoded bytes.
        try await fixture.fetch(server) { $0.resumesByOverlap = true }
        #expect(try fixture.holds())
    }

    @Test func whatCannotBeDecodedIsNotSaved() async throws {
        for body in [packed.dropLast(100), packed.dropLast(8) + Data(count: 8)] {
            #expect(
                await thrown { try await fixture.fetch(LoopbackServer(.data(body, headers: Self.gzip))) } is HTTPError)
        }
        let brotli = try LoopbackServer(.data(data, headers: [.contentEncoding: "br"]))
        #expect(await thrown { try await fixture.fetch(brotli) }?.kind == .protocolViolation && scratch.files.isEmpty)
        try await brotli.client().download("/", to: scratch["f.br"])
        #expect(try scratch.data("f.br") == data)
    }

    /// The command of aaf5873 has left this after 40 of 74 bytes. It is never rewritten.
    @Test func anEarlierReleasesJournalOfAGzipBodyResumes() async throws {
        let body = try #require(
            Data(
                base64Encoded:
                    "H4sIAAAAAAACAy3MIRqAIADF4O5ZCAxE4T4a7N7/I7ylP221/N/zHoQWejjDCFe4wwzLvKofHOEJV/jCGd5wh78NYaCzSJYAAAA="
            ))
        try scratch.write("data.csv.part", body.prefix(40))
        try scratch.write(
            "data.csv.part.json",
            #"{"file":{"eTag":"\"v1\"","encoding":"gzip","hasSettledDate":true,"#
                + #""lastModified":"Sun, 13 Sep 2020 12:26:40 GMT","path":1103688366,"place":2678813723,"size":74},"#
                + #""ranges":[{"crc32":4093150626,"end":40,"start":0}],"source":"http://files.test:80/data.csv","version":1}"#
        )
        let stub = StubTransport { _ in
            Response(
                status: 206, headers: [.eTag: "\"v1\"", .contentEncoding: "gzip", .contentRange: "bytes 0-73/74"],
                body: body)
        }
        try await stub.client().download("http://files.test/data.csv", to: scratch.root + "/")
        #expect(stub.requests.map { $0.headers[.ifRange] } == ["\"v1\""])
        #expect(
            try scratch.files == ["data.csv"] && scratch.text("data.csv") == (0..<20).map { "\($0),tide\n" }.joined())
    }
}
