import RunnelKit
import RunnelTesting
import TestSupport
import Testing

private let data: Data = DownloadFixture.data
private let other: Data = DownloadFixture.other

/// Replies that a download must carry on from, or must not join to what it has.
struct ResumeTests {
    private let fixture: DownloadFixture

    init() throws { fixture = try DownloadFixture() }

    @Test func triesThatGainAreNotCounted() async throws {
        let server = try LoopbackServer { .file(data, for: $0).cut(after: 110_000) }
        try await fixture.fetch(server, retries: 1)
        #expect(try fixture.holds() && server.ranges == [nil, "bytes=110000-", "bytes=220000-", "bytes=330000-"])
        #expect(
            server.requests[1].headers[.ifRange] == "\"v1\""
                && server.requests[0].headers[.acceptEncoding] == "identity")
    }

    @Test func triesThatGainNothingEnd() async throws {
        let server = try LoopbackServer { _ in .data(data, headers: [.eTag: "\"v1\""]).cut(after: 1000)
        }
        #expect(await thrown { try await fixture.fetch(server, retries: 2) }?.kind == .connectionLost)
        #expect(server.requests.count == 3 && fixture.scratch.files == ["f.part", "f.part.json"])
    }

    @Test(arguments: 0..<7)
    func aChangedFileIsNeverJoined(way: Int) async throws {
        let shorter = other.prefix(350_000)
        let server: LoopbackServer = try .cutOnce(later: { request in
            guard request.headers.contains(.range) else { return .data(way == 3 ? shorter : other) }
            return switch way {
            case 0: .file(other, for: request, eTag: "\"v2\"")
            case 1: .slice(300_000..<400_000, of: other, headers: [.eTag: "\"v2\""])
            case 2: .data(other[300_000...], status: 206, headers: [.contentRange: "bytes 300000-399999/400000"])
            case 3: .slice(300_000..<350_000, of: shorter)
            case 4: .data(other, headers: [.eTag: "\"v1\""])
            case 5: .text(status: 416, headers: [.contentRange: "bytes */300000"])
            default: .slice(300_000..<400_000, of: other, headers: [.contentEncoding: "gzip"])
            }
        })
        try await fixture.fetch(server)
        #expect(try fixture.holds(way == 3 ? shorter : other) && fixture.restarts.count == 1)
    }

    @Test(arguments: 0..<8)
    func oddRangesEndInTheRightFile(way: Int) async throws {
        let server: LoopbackServer = try .cutOnce(later: { request in
            guard let start = request.range(inFileOfSize: data.count)?.lowerBound else { return .data(data) }
            return switch way {
            case 0: .slice(start - 1234..<400_000)
            case 1: .slice(start..<min(start + 9000, 400_000))
            case 2: .slice(start..<400_000, status: 200)
            case 3: .slice(start + 1..<400_000)
            case 4: .data(data, headers: [.eTag: "\"v1\""])
            case 5: .data(data[start...], headers: [.eTag: "\"v1\""])
            case 6: .slice(start..<400_000, headers: [.contentRange: "bytes \(start)-399999/*"])
            default: .slice(start..<399_000, headers: [.contentRange: "bytes \(start)-399999/400000"])
            }
        })
        try await fixture.fetch(server, retries: 1)
        #expect(try fixture.holds() && fixture.restarts.count == ([3, 5, 7].contains(way) ? 1 : 0))
    }

    @Test(arguments: [true, false])
    func aDateDoesNotStandInForAnETagOrSpeakForAnotherFile(hasETag: Bool) async throws {
        let server = try LoopbackServer { request in
            if request.path == "/f" { return .redirect(to: request.index == 0 || hasETag ? "/one" : "/two") }
            if request.index == 1 {
                return .file(data, for: request, eTag: hasETag ? "\"v1\"" : nil).cut(after: 300_000)
            }
            let date: Headers = [.lastModified: "Sun, 13 Sep 2020 12:26:40 GMT", .eTag: ""]
            return request.headers.contains(.range) ? .slice(300_000..<400_000, of: other, headers: date) : .data(other)
        }
        try await fixture.fetch(server)
        #expect(try fixture.holds(other))
    }

    @Test func aReplyWithoutALengthMustReachTheSizeThatIsKnown() async throws {
        let server = try LoopbackServer(
            .data(data).cut(after: 9000), .raw(Data("HTTP/1.1 200 \r\n\r\n") + data.prefix(5000)))
        #expect(
            await thrown { try await fixture.fetch(server) }?.kind == .connectionLost
                && !fixture.scratch.files.contains("f"))
    }

    @Test func aServerThatCannotDoRangesIsAskedForTheWholeFile() async throws {
        try await fixture.fetch(.cutOnce(later: { $0.headers.contains(.range) ? .text(status: 501) : .data(data) }))
        #expect(try fixture.holds())
    }

    @Test func aWeakETagResumesByDate() async throws {
        let reply: @Sendable (RecordedRequest) -> Reply = { .file(data, for: $0, eTag: "W/\"a\"") }
        let server: LoopbackServer = try .cutOnce(first: reply, later: reply)
        try await fixture.fetch(server)
        #expect(try fixture.holds() && server.requests[1].headers[.ifRange] == "Sun, 13 Sep 2020 12:26:40 GMT")
    }

    @Test(arguments: [true, false])
    func noValidatorMeansStartingOver(hasFreshDate: Bool) async throws {
        let now = Date(timeIntervalSince1970: 1_700_000_000)
        let headers: Headers =
            hasFreshDate ? [.date: HTTPDate.format(now + 1), .lastModified: HTTPDate.format(now)] : [:]
        let server: LoopbackServer = try .cutOnce(
            first: { _ in .data(data, headers: headers) }, later: { _ in .data(other, headers: headers) })
        try await fixture.fetch(server)
        #expect(try fixture.holds(other) && server.ranges == [nil, nil] && fixture.restarts.count == 1)
    }

    @Test func anUnknownLengthResumesToo() async throws {
        let server: LoopbackServer = try .cutOnce(first: { _ in .chunks([data], headers: [.eTag: "\"v1\""]) })
        try await fixture.fetch(server)
        #expect(try fixture.holds() && server.ranges == [nil, "bytes=300000-"])
    }

    @Test func a416AtTheEndMeansComplete() async throws {
        let server = try LoopbackServer {
            $0.index == 0 ? .chunks([data], headers: [.eTag: "\"v1\""]).fault(.cut, at: .end) : .file(data, for: $0)
        }
        try await fixture.fetch(server)
        #expect(try fixture.holds() && fixture.restarts.isEmpty)
    }

    @Test func whatIsNotAFileIsRefused() async throws {
        let tooLong: Reply = .chunks([data], status: 206, headers: [.contentRange: "bytes 0-9/10"])
        for reply in [.text(status: 202), .slice(5..<400_000), .text("x", status: 206), tooLong] {
            #expect(await thrown { try await fixture.fetch(LoopbackServer(reply)) }?.kind == .protocolViolation)
            #expect(fixture.scratch.files.isEmpty)
        }
    }

    @Test(arguments: [Headers(), [.contentEncoding: "gzip"]])
    func anEmptyFileIsSaved(headers: Headers) async throws {
        try await fixture.fetch(LoopbackServer(.text(headers: headers)))
        #expect(try fixture.holds(Data()))
    }
}
