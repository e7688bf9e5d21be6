import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct CacheTests {
    private static let start: Date = Date(timeIntervalSince1970: 1_700_000_000)

    private let scratch: Scratch
    private let time: Locked<Date> = Locked(start)

    init() throws { scratch = try Scratch() }

    private func cache(onDisk: Bool = false, capacity: Int = 1 << 20) throws -> ResponseCache {
        let now: @Sendable () -> Date = { [time] in time.current }
        return onDisk
            ? try ResponseCache(folder: scratch.root, capacity: capacity, now: now)
            : ResponseCache(capacity: capacity, now: now)
    }

    /// A server whose bodies count its requests.
    private func counting(_ headers: Headers, status: HTTPStatus = .ok) throws -> LoopbackServer {
        try LoopbackServer { .text("\($0.index)", status: status, headers: headers) }
    }

    @Test(
        arguments: [
            ([.cacheControl: "Max-Age=\"60\"", "Expires": "0"], 60), ([.cacheControl: "max-age=100", "Age": "40"], 60),
            (["Expires": HTTPDate.format(start + 60), .date: HTTPDate.format(start - 10)], 60),
            ([.lastModified: HTTPDate.format(start - 600)], 60),
            (["Expires": "0", .lastModified: HTTPDate.format(start - 600)], 0),
            ([.cacheControl: "max-age=60, no-store"], 0),
            ([.cacheControl: "max-age=60, no-cache"], 0), ([.cacheControl: "max-age=60", "Vary": "*"], 0),
            ([.cacheControl: "s-maxage=60"], 0),
            ([.cacheControl: "max-age=soon"], 0), ([:], 0),
        ] as [(Headers, Double)])
    func freshness(headers: Headers, lifetime: Double) async throws {
        let server = try counting(headers)
        let api = server.client(try cache())
        _ = try await api.text("/")
        if lifetime > 0 {
            time.replace(with: Self.start + lifetime - 1)
            let (data, head): (Data, ResponseHead) = try await api.data(for: .get("/"))
            #expect(data.text == "0" && head.metrics.isFromCache && head.headers["Age"]?.decimal ?? 0 >= 59)
        }
        time.replace(with: Self.start + lifetime)
        #expect(try await api.text("/") == "1")
    }

    @Test(arguments: [false, true])
    func revalidationKeepsTheBodyAndTakesTheNewHeaders(onDisk: Bool) async throws {
        let server = try LoopbackServer(
            .data(
                Data("page").compressed(),
                headers: [.eTag: "\"a\"", .contentEncoding: "gzip", .setCookie: "s3=1", "X": "1"]),
            .text(status: 304, headers: [.eTag: "W/\"a\"", .cacheControl: "max-age=9", "X": "2"]),
            .text(status: 304, headers: [.eTag: "\"b\""]), .text("other"))
        let api = server.client(try cache(onDisk: onDisk))
        _ = try await api.text("/")
        for _ in 0..<2 {
            let (data, head): (Data, ResponseHead) = try await api.data(for: .get("/"))
            #expect(
                data.text == "page" && head.status == .ok && head.headers["X"] == "2" && head.headers[.setCookie] == nil
            )
        }
        time.replace(with: Self.start + 10)
        #expect(try await api.text("/") == "other")
        #expect(server.requests.map { $0.headers["If-None-Match"] } == [nil, "\"a\"", "W/\"a\"", nil])
    }

    @Test(arguments: [false, true])
    func variantsAndCredentialsAreKeptApart(onDisk: Bool) async throws {
        let server = try counting([.cacheControl: "max-age=60", "Vary": "accept-LANGUAGE"])
        let api = server.client(try cache(onDisk: onDisk))
        let variants: [Headers] = [
            [:], ["Accept-Language": "en"], ["Accept-Language": "de"], [.authorization: "s3a"], [.authorization: "s3b"],
        ]
        for _ in 0..<2 {
            for (index, headers) in variants.enumerated() {
                #expect(try await api.data(for: .get("/?k=s3", headers: headers)).data.text == "\(index)")
            }
        }
        #expect(try scratch.files.allSatisfy { try !scratch.text($0).includes("s3") })
    }

    @Test(arguments: [false, true])
    func aChangeInvalidatesItsTargetAndItsLocation(onDisk: Bool) async throws {
        let server = try LoopbackServer { request in
            .text(
                "\(request.index)", status: request.method == .put ? 409 : 200,
                headers: [.cacheControl: "max-age=60", .location: "/b"])
        }
        let api = server.client(try cache(onDisk: onDisk))
        func all() async throws -> [String] { try await [api.text("/a"), api.text("/b"), api.text("/c")] }
        _ = try await all()
        _ = try await api.response(for: Request(method: .put, "/a"))
        #expect(try await all() == ["0", "1", "2"])
        _ = try await api.data(for: .post("/a"))
        #expect(try await all() == ["5", "6", "2"])
    }

    @Test func policies() async throws {
        let server = try LoopbackServer {
            .text(
                "\($0.index)",
                headers: [.cacheControl: $0.path == "/strict" ? "max-age=60, must-revalidate" : "max-age=60"])
        }
        let api = server.client(try cache())
        func get(_ policy: CachePolicy?, _ path: String = "/", _ headers: Headers = [:]) async throws -> String {
            let raw = try await api.response(
                for: Request(path) {
                    $0.options.cachePolicy = policy
                    $0.headers = headers
                })
            return raw.status.isSuccess ? raw.data.text : "\(raw.status.code)"
        }
        #expect(
            try await [get(.cachedOnly), get(nil), get(.bypass), get(nil), get(.revalidate), get(.cachedOnly)] == [
                "504", "0", "1", "0", "2", "2",
            ])
        #expect(
            try await [
                get(nil, "/", [.range: "bytes=0-"]), get(nil, "/", [.cacheControl: "max-age=0"]), get(nil, "/strict"),
            ] == ["3", "4", "5"])
        time.replace(with: Self.start + 1000)
        #expect(
            try await [get(.preferCached), get(.cachedOnly, "/strict"), get(.preferCached, "/strict")] == [
                "4", "504", "6",
            ])
    }

    @Test func onlyWholeRepliesOfCacheableKindsAreKept() async throws {
        let fresh: Headers = [.cacheControl: "max-age=60"]
        let server = try LoopbackServer(
            .text("cut", headers: fresh).fault(.cut, at: .body(after: 1)),
            .text("error", status: 500, headers: [.lastModified: HTTPDate.format(Self.start - 600)]),
            .text("streamed", headers: fresh),
            .text(status: 301, headers: [.location: "/new", .cacheControl: "max-age=60"]), .text("kept", headers: fresh)
        )
        let api = server.client(try cache())
        for _ in 0..<2 { #expect(await thrown { try await api.text("/") } != nil) }
        _ = try await api.bytes(for: .get("/")).bytes.all()
        #expect(try await [api.text("/"), api.text("/")] == ["kept", "kept"] && server.requests.count == 5)
    }

    @Test(arguments: [false, true])
    func theLeastRecentlyUsedGoesFirst(onDisk: Bool) async throws {
        try scratch.write("notes.txt", String(repeating: "mine", count: 20_000))
        let server = try LoopbackServer {
            .data(Data(count: $0.path == "/huge" ? 40_000 : 10_000), headers: [.cacheControl: "max-age=60"])
        }
        let cache = try cache(onDisk: onDisk, capacity: 36_000)
        for path in ["/a", "/b", "/c", "/a", "/huge", "/d", "/a", "/c", "/d", "/b"] {
            _ = try await server.client(cache).text(path)
        }
        #expect(server.requests.map(\.path) == ["/a", "/b", "/c", "/huge", "/d", "/b"])
        cache.removeAll()
        #expect(scratch.files == ["notes.txt"])
    }

    @Test func formatOneOpensAndDamageIsAMiss() async throws {
        let stub = StubTransport(body: "from the server")
        let key = "3974c7a3844414e082e961fa1f3d1957bcef598ca979726b5b9e904c6906ccb8"
        let variant = "174985e4dd3b2df2a316acc62b781b8712734467cc92f94ddccc6530acb14f1e"
        let entry = """
            {"crc32":4162300063,"entry":{"fields":[{"name":"Cache-Control","value":"max-age=60"}],"received":1700000000,\
            "sent":1700000000,"status":200,"variant":"\(variant)"},"version":1}\n
            """
        try FileManager.default.createDirectory(atPath: scratch[key], withIntermediateDirectories: false)
        for (contents, expected) in [
            (entry + "one\n", "one\n"), (entry + "onf\n", "from the server"), ("{", "from the server"),
        ] {
            try scratch.write("\(key)/\(variant)", contents)
            #expect(try await stub.client(cache(onDisk: true)).text("/a") == expected)
        }
    }

    @Test(arguments: [false, true])
    func aReplyIsServedOnlyToTheSameBoundHeaders(onDisk: Bool) async throws {
        let server = try counting([.cacheControl: "max-age=60"])
        let api = server.client(try cache(onDisk: onDisk))
        var bodies: [String] = []
        for headers in [["X-Harbour": "a"], ["X-Harbour": "b"], [:], ["X-Harbour": "a", "X-Request-Id": "7"]]
            as [Headers]
        {
            bodies.append(try await api.data(for: .get("/", headers: headers)).data.text)
        }
        #expect(bodies == ["0", "1", "2", "0"] && server.requests.count == 3)
    }
}
