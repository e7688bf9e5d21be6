import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct ClientCodingTests {
    private struct User: Codable, Equatable, Error {
        var userName: String = "a"
    }

    private static let snake: String = #"{"user_name":"a"}"#
    private static let camel: String = #"{"userName":"a"}"#

    private func client(of server: LoopbackServer) -> Client {
        var client = server.client()
        client.coding = .snakeCase
        return client
    }

    @Test(arguments: [[0xFF], [0x01], Array(#"\x"#.utf8), Array(#"\ud800"#.utf8)] as [[UInt8]])
    func aKeyThatIsNoStringIsAnErrorAndNoTrap(key: [UInt8]) throws {
        let json = Data(#"{"\"é":":",""#) + Data(key) + Data(#"" :"b"}"#)
        #expect(throws: HTTPError.self) { try JSONCoding.standard.decode([String: String].self, from: json) }
        #expect(try JSONCoding.standard.decode([String: Int].self, from: Data(#"{"\"é\n":1}"#)) == ["\"é\n": 1])
    }

    @Test func bodiesAndRepliesUseIt() async throws {
        struct Create: Requestable {
            let path: String = "/"
            let body: User = User()
        }
        let server = try LoopbackServer { .data($0.body) }
        let api = client(of: server)
        #expect(try await api.send(Endpoint<User>.post("/", body: .json(User()))) == User())
        #expect(try await api.send(Resource(Create(), as: User.self)) == User())
        #expect(try await Request.put("/", body: .json(User())).fetch(User.self, using: api) == User())
        #expect(try await api.response(for: .post("/", body: .json(User()))).decode(as: User.self) == User())
        #expect(try await api.upload(.json(User()), to: "/").decode(as: User.self) == User())
        #expect(server.requests.map(\.text) == Array(repeating: Self.snake, count: 5))
    }

    @Test func anExplicitCodingWins() async throws {
        let server = try LoopbackServer { .data($0.body) }
        let endpoint = try Endpoint<User>.post("/", body: .json(User(), coding: .standard), coding: .standard)
        #expect(try await client(of: server).send(endpoint) == User())
        #expect(try await server.client().send(Endpoint<User>.post("/", body: .json(User()))) == User())
        #expect(server.requests.map(\.text) == [Self.camel, Self.camel])
    }

    @Test func failuresAndValidatorsUseIt() async throws {
        let server = try LoopbackServer(.text(Self.snake, status: 400))
        var api = client(of: server)
        #expect(
            try await thrown { try await api.send(Endpoint<Void>.get("/")) }?.server?.decode(as: User.self) == User())
        api.middleware = [.validate(.errorBody(User.self))]
        #expect(await thrown { try await api.send(Endpoint<Void>.get("/")) } as? User == User())
    }

    @Test func aCachedReplyUsesIt() async throws {
        let server = try LoopbackServer(.text(Self.snake, headers: [.cacheControl: "max-age=3600"]))
        var api = client(of: server)
        api.middleware = [.cache()]
        for _ in 0..<2 { #expect(try await api.send(Endpoint<User>.get("/")) == User()) }
        #expect(server.requests.count == 1)
    }

    @Test func formPartsAndBodiesFromMiddlewareUseIt() async throws {
        let server = try LoopbackServer(.text())
        var api = client(of: server)
        try await api.upload([.json("a", User()), .json("b", User(), coding: .standard)], to: "/")
        api.middleware = [.editingRequests { $0.body = try .json(User()) }]
        try await api.send(.post("/"))
        let form = try #require(server.requests.first)
        let boundary = try #require(form.headers.contentType?[parameter: "boundary"])
        #expect(form.text.includes(Self.snake) && form.text.includes(Self.camel) && form.text.includes(boundary))
        #expect(server.requests.last?.text == Self.snake)
    }

    @Test func typedStreamsUseIt() async throws {
        let server = try LoopbackServer {
            $0.path == "/lines" ? .text(Self.snake) : .events(["data: \(Self.snake)\n\n"])
        }
        let api = client(of: server)
        let events = api.events(for: .post("/"))
        let feeds = [
            api.lines(for: .get("/lines")).decoding(User.self),
            events.decoding { try $0.decode(as: User.self) },
            events.checkingErrors().resuming().decoding { try $0.decode(as: User.self) },
            try await events.response().body.decoding { try $0.decode(as: User.self) },
        ]
        for feed in feeds { #expect(try await feed.first { _ in true } == User()) }
        #expect(try await events.first { _ in true }?.decode(as: User.self) == User())
        #expect(try await events.decoding(User.self).first { _ in true }?.data == User())
        #expect(
            await thrown { try await events.decoding(User.self, coding: .standard).first { _ in true } }?.decoding
                != nil)
    }

    @Test func webSocketsUseIt() async throws {
        let server = try LoopbackServer { .webSocket(for: $0) { try $0.echo() } }
        try await client(of: server).withWebSocket("/") { socket in
            try await socket.send(json: User())
            #expect(try await socket.receive() == .text(Self.snake))
            try await socket.send(Self.snake)
            #expect(try await socket.messages.decoding(User.self).first { _ in true } == User())
            try await socket.send(json: User(), coding: .standard)
            #expect(try await socket.receive() == .text(Self.camel))
        }
    }

    @Test func aRequestTypesOwnCodingWins() async throws {
        struct Stored: Requestable {
            let path: String = "/"
            let body: User = User()
            let coding: JSONCoding = .snakeCase
        }
        struct Computed: Requestable {
            let path: String = "/"
            let body: User = User()
            var coding: JSONCoding { .snakeCase }
        }
        let server = try LoopbackServer { .data($0.body) }
        #expect(try await server.client().send(Resource(Stored(), as: User.self)) == User())
        #expect(try await server.client().send(Resource(Computed(), as: User.self)) == User())
        #expect(server.requests.map(\.text) == [Self.snake, Self.snake])
    }

    private struct Counting: Encodable {
        let count: Locked<Int> = Locked(0)

        func encode(to encoder: any Encoder) throws {
            count.withLock { $0 += 1 }
            try [Double.infinity].encode(to: encoder)
        }
    }

    @Test(arguments: [false, true])
    func aBodyIsEncodedOnceAndOnlyByItsClient(isPartOfForm: Bool) async throws {
        let encoder = JSONEncoder()
        encoder.nonConformingFloatEncodingStrategy = .convertToString(
            positiveInfinity: "inf", negativeInfinity: "-inf", nan: "nan")
        let server = try LoopbackServer(.text(status: 503), .redirect(to: "/b", status: 307), .text())
        var api = server.client(.retry(.quick(1)), .logging { _ in })
        api.coding = JSONCoding(encoder: encoder)
        let value = Counting()
        try await api.send(.put("/", body: isPartOfForm ? .multipart([.json("a", value)]) : .json(value)))
        #expect(value.count.current == 1)
        #expect(server.requests.count { $0.text.includes(#"["inf"]"#) } == 3)
    }

    @Test func aValueThatCannotBeEncodedFailsBeforeAnythingIsSent() async throws {
        let stub = StubTransport()
        #expect(await thrown { try await stub.client().send(.post("/", body: .json(Counting()))) } is EncodingError)
        #expect(stub.requests.isEmpty)
    }

    @Test func aBodyThatNoClientHasSeenHasTheStandardCoding() throws {
        let body = try RequestBody.json(User())
        #expect(body.data?.text == Self.camel && body.length == Int64(Self.camel.utf8.count))
    }
}
