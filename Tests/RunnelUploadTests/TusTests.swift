import RunnelDigest
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct TusTests {
    private static let data: Data = .noise(300_000)

    private let scratch: Scratch
    /// By number; `nil` once an upload has gone.
    private let uploads: Locked<[Data?]> = Locked([])

    init() throws {
        scratch = try Scratch()
        try scratch.write("f.png", Self.data)
    }

    /// A tus server. `keep` says how much of a PATCH it keeps before it drops the connection, if it does.
    private func server(keep: @escaping @Sendable (RecordedRequest) -> Int? = { _ in nil }) throws -> LoopbackServer {
        try LoopbackServer { [uploads] request in
            uploads.withLock { uploads in
                guard request.headers["Tus-Resumable"] == "1.0.0" else { return .text(status: 412) }
                if request.method == .post {
                    uploads.append(Data())
                    return .text(status: 201, headers: [.location: "files/\(uploads.count - 1)"])
                }
                guard let index = Int(request.path.dropFirst("/files/".count)), let held = uploads[index] else {
                    return .text(status: 404)
                }
                if request.method == .delete { uploads[index] = nil }
                if request.method == .patch {
                    guard request.headers["Upload-Offset"] == "\(held.count)" else { return .text(status: 409) }
                    uploads[index]?.append(request.body.prefix(keep(request) ?? .max))
                    if keep(request) != nil { return .text().fault(.cut, at: .head(after: 0)) }
                }
                return .text(status: 204, headers: ["Upload-Offset": "\(uploads[index]?.count ?? 0)"])
            }
        }
    }

    private func options(retries: Int, chunkSize: Int? = nil) -> TusOptions {
        var options = TusOptions(
            stateFolder: scratch["state"], chunkSize: chunkSize, metadata: ["empty": ""])
        options.retry = .quick(retries)
        return options
    }

    private func upload(to server: LoopbackServer, retries: Int, chunkSize: Int? = nil) async throws -> String {
        try await server.client().uploadResumably(
            file: scratch["f.png"], to: .post("/files"), options: options(retries: retries, chunkSize: chunkSize))
    }

    @Test func chunksAndMetadata() async throws {
        let server = try server()
        #expect(try await upload(to: server, retries: 0, chunkSize: 120_000) == server.url("/files/0"))
        #expect(
            uploads.current == [Self.data] && server.requests.map(\.bodySize) == [0, 120_000, 120_000, 60_000]
                && scratch.files == ["f.png"])
        #expect(server.requests[0].headers["Upload-Metadata"] == "empty,filename Zi5wbmc=,filetype aW1hZ2UvcG5n")
    }

    @Test func anEarlierUploadThatIsForbiddenNowIsReplaced() async throws {
        let server = try LoopbackServer(
            .text(status: 201, headers: [.location: "/old"]), .text(status: 400),
            .text(headers: ["Upload-Offset": "0"]), .text(status: 403),
            .text(status: 201, headers: [.location: "/new"]), .text(status: 204, headers: ["Upload-Offset": "300000"]))
        #expect(await thrown { try await upload(to: server, retries: 0) }?.server?.status == 400)
        #expect(try await upload(to: server, retries: 0) == server.url("/new"))
    }

    @Test func onlyTriesThatGainNothingCount() async throws {
        let patches: Locked<Set<Int>> = Locked([])
        let server = try server { request in
            patches.withLock { _ = $0.insert(request.index) }
            return patches.current.count % 2 == 0 ? 70_000 : 0
        }
        _ = try await upload(to: server, retries: 2)
        #expect(uploads.current == [Self.data])
        let stuck = try self.server { _ in 0 }
        #expect(
            await thrown { try await upload(to: stuck, retries: 2) }?.kind == .connectionLost
                && stuck.requests.count { $0.method == .patch } == 3)
    }

    @Test(arguments: 0..<3)
    func aLaterRunCarriesOnUnlessTheFileChangedOrTheUploadWent(way: Int) async throws {
        let server = try server { $0.index == 1 ? 100_000 : nil }
        #expect(await thrown { try await upload(to: server, retries: 0) }?.kind == .connectionLost)
        let file = try File(scratch["f.png"], .update)
        if way == 1 { try file.setModified(file.status().modified + 0.001) }
        if way == 2 { uploads.replace(with: [nil]) }
        #expect(try await upload(to: server, retries: 0) == server.url(way == 0 ? "/files/0" : "/files/1"))
        #expect(uploads.current.last == Self.data && server.requests.last?.bodySize == (way == 0 ? 200_000 : 300_000))
    }

    @Test func aFileThatChangesOnTheWayIsNoSuccess() async throws {
        let server = try server { [scratch] _ in
            try? File(scratch["f.png"], .update).setModified(.init(timeIntervalSince1970: 1))
            return nil
        }
        #expect(await thrown { try await upload(to: server, retries: 1) }?.text.includes("changed while") == true)
    }

    @Test func formatOneOpensAndCanBeAbandoned() async throws {
        let server = try server()
        try File(scratch["f.png"], .update).setModified(Date(timeIntervalSince1970: 1_700_000_000.5))
        try FileManager.default.createDirectory(atPath: scratch["state"], withIntermediateDirectories: false)
        let name =
            "state/tus-\(try Digest.hash(Data("\(server.url("/files"))?\n\(scratch["f.png"])"), by: .sha256).hex).json"
        let record = #"{"modified":1700000000.5,"size":300000,"url":"\#(server.url("/files/0"))","version":1}"#
        uploads.replace(with: [Self.data.prefix(1000)])
        try scratch.write(name, record)
        _ = try await upload(to: server, retries: 0)
        #expect(uploads.current == [Self.data] && server.requests.map(\.method) == [.head, .patch])
        try scratch.write(name, record)
        try await server.client().abandonResumableUpload(
            file: scratch["f.png"], to: .post("/files"), options: options(retries: 0))
        #expect(uploads.current == [nil] && scratch.files == ["f.png"])
    }

    private static let created: Reply = .text(status: 201, headers: [.location: "/u"])
    private static let complete: Reply = .text(headers: ["Upload-Offset": "300000"])

    @Test(arguments: [500, 422, 409, 413] as [HTTPStatus], [0, 2])
    func aFailedLastPatchIsAFailureAndIsForgotten(status: HTTPStatus, retries: Int) async throws {
        let server = try LoopbackServer(Self.created, .text("the hook failed", status: status), Self.complete)
        let failure = await thrown { try await upload(to: server, retries: retries) }?.server
        #expect(failure?.status == status && failure?.body.text == "the hook failed" && scratch.files == ["f.png"])
    }

    @Test(arguments: [
        Reply.text(status: 502), .text(status: 503), .text(status: 504), .text().fault(.cut, at: .head(after: 0)),
    ])
    func afterALostReplyTheServersReportDecides(reply: Reply) async throws {
        let server = try LoopbackServer(Self.created, reply, Self.complete)
        #expect(try await upload(to: server, retries: 1) == server.url("/u"))
    }

    @Test func aLockAfterALostReplyIsNoFailureToProcess() async throws {
        let server = try LoopbackServer(
            Self.created, .text(status: 504), .text(headers: ["Upload-Offset": "0"]), .text(status: 423), Self.complete)
        #expect(try await upload(to: server, retries: 2) == server.url("/u"))
    }

    @Test(arguments: [0, 1])
    func aLastPatchThatFailsHalfwayIsResumed(retries: Int) async throws {
        let part = Reply.text(headers: ["Upload-Offset": "1000"])
        let server = try LoopbackServer { request in
            if request.index < 2 { return [Self.created, .text(status: 500)][request.index] }
            return request.method == .head ? part : Self.complete
        }
        #expect((await thrown { try await upload(to: server, retries: retries) } == nil) == (retries > 0))
        if retries == 0 { _ = try await upload(to: server, retries: 0) }
        #expect(server.requests.last?.bodySize == 299_000 && server.requests.count { $0.method == .post } == 1)
    }

    @Test(arguments: [
        (80_000, [300_000, 150_000, 75_000, 75_000, 75_000, 75_000]), (9, [300_000, 150_000, 75_000, 65_536]),
    ])
    func a413HalvesTheChunk(cap: Int, sizes: [Int]) async throws {
        let held = Locked(0)
        let server = try LoopbackServer { request in
            if request.method == .post { return Self.created }
            guard request.bodySize <= cap else { return .text(status: 413) }
            held.withLock { $0 += Int(request.bodySize) }
            return .text(status: 204, headers: ["Upload-Offset": "\(held.current)"])
        }
        let error = await thrown { try await upload(to: server, retries: 0) }
        #expect(error?.server?.status == (cap == 9 ? 413 : nil))
        #expect(server.requests.filter { $0.method == .patch }.map { Int($0.bodySize) } == sizes)
    }

    @Test func aLocationOnAnotherOriginGetsTheProtocolsHeadersAlone() async throws {
        let other = try LoopbackServer(Self.complete)
        let home = try LoopbackServer(.text(status: 201, headers: [.location: other.url("/u")]))
        _ = try await home.client(.bearer("key")).uploadResumably(
            file: scratch["f.png"], to: .post("/files", headers: ["X-Harbour": "a"]))
        let headers = try #require(other.requests.first).headers
        #expect(headers["Tus-Resumable"] == "1.0.0" && headers["Upload-Offset"] == "0")
        #expect(headers["X-Harbour"] == nil && headers[.authorization] == nil)
    }

    /// The origins that a client reaches when an https server answers with `location`, and its PATCH with `redirect`.
    private func origins(location: String, redirect: String? = nil) async -> (origins: Set<String>, error: (any Error)?)
    {
        let stub = StubTransport { request in
            if request.method == .post { return Response(status: 201, headers: [.location: location]) }
            if let redirect { return Response(status: 307, headers: [.location: redirect]) }
            return Response(status: 204, headers: ["Upload-Offset": "300000"])
        }
        let error = await thrown {
            try await stub.client().uploadResumably(file: scratch["f.png"], to: "/files", options: options(retries: 1))
        }
        return (Set(stub.requests.compactMap(\.target.origin?.description)), error)
    }

    @Test func anUploadNeverMovesFromHTTPSToHTTP() async throws {
        let secure: Set<String> = ["https://api.test:443"]
        let behindProxy = await origins(location: "http://api.test/u")
        #expect(behindProxy.origins == secure && behindProxy.error == nil)
        for location in ["http://other.test/u", "http://api.test:8080/u"] {
            let elsewhere = await origins(location: location)
            #expect(elsewhere.origins == secure && elsewhere.error?.text.includes("from https to http") == true)
        }
        let redirected = await origins(location: "/u", redirect: "http://api.test/u")
        #expect(redirected.origins == secure && redirected.error?.kind == .protocolViolation)
    }

    @Test func aStoredHTTPLocationIsNotResumedFromHTTPS() async throws {
        _ = await origins(location: "/u", redirect: "http://api.test/u")
        let name = try #require(scratch.files.first { $0.hasSuffix(".json") })
        let modified = try #require(FileStatus(path: scratch["f.png"])).modified.timeIntervalSince1970
        try scratch.write(name, #"{"modified":\#(modified),"size":300000,"url":"http://other.test/u","version":1}"#)
        let later = await origins(location: "/u")
        #expect(later.origins == ["https://api.test:443"] && later.error == nil)
    }

    @Test func aRateLimitDoesNotCostAnEarlierUpload() async throws {
        let server = try LoopbackServer(
            .text(status: 201, headers: [.location: "/old"]), .text(status: 400),
            .text(headers: ["Upload-Offset": "0"]), .text(status: 403, headers: [.retryAfter: "0"]),
            .text(headers: ["Upload-Offset": "300000"]))
        #expect(await thrown { try await upload(to: server, retries: 0) }?.server?.status == 400)
        #expect(try await upload(to: server, retries: 1) == server.url("/old"))
    }

    @Test func anUploadThatWasRedirectedToHTTPSStaysThere() async throws {
        let stub = StubTransport { request in
            if request.target.scheme == "http" {
                return Response(status: 307, headers: [.location: "https://api.test/"])
            }
            return Response(status: 201, headers: [.location: "http://api.test/u", "Upload-Offset": "300000"])
        }
        let url = try await stub.client(base: "http://api.test").uploadResumably(file: scratch["f.png"], to: "/")
        #expect(url == "https://api.test/u" && stub.requests.map(\.target.scheme) == ["http", "https", "https"])
    }

    @Test(arguments: [1000, 300_000])
    func afterARefusalThatHidesTheOffsetTheNextRunAsks(held: Int) async throws {
        let server = try LoopbackServer { request in
            if request.method == .post { return Self.created }
            if request.index < 3 { return .text(status: 401) }
            return request.method == .head ? .text(headers: ["Upload-Offset": "\(held)"]) : Self.complete
        }
        #expect(await thrown { try await upload(to: server, retries: 0) }?.server?.status == 401)
        _ = try await upload(to: server, retries: 0)
        #expect(server.requests.last?.bodySize == (held == 1000 ? 299_000 : 300_000))
    }
}
