import Glibc
import RunnelKit
import RunnelTesting

/// The routes of `runnel serve` and `runnel demo`. Nothing that it sends or receives is held whole.
final class Playground: Sendable {
    /// How each connection misbehaves.
    struct Faults {
        var bytesPerSecond: Int?
        var dropAfter: Int?
    }

    static let routes: String = [
        ("GET  /feed", "Numbered events that honour Last-Event-ID; takes ?count=N&interval=T"),
        ("POST /chat", "A chat completion, a word at a time, up to [DONE]"),
        ("GET  /files/SIZE.bin", "A file of any size, such as 10M.bin, with ranges"),
        ("GET  /files/SHA256SUMS", "The checksums of \(PatternFile.listed.joined(separator: ", "))"),
        ("POST /upload", "Takes any body, by PUT too, and answers with its size and SHA-256"),
        ("POST /tus", "Starts a tus upload, whose URL answers a GET likewise"),
        ("GET  /echo", "A WebSocket that sends each message back"),
    ].map { Help.row($0, $1, column: 27) }.joined(separator: "\n")

    private static let answer: String =
        "Tides rise and fall because the Moon pulls harder on the near side of the Earth."

    private let faults: Faults
    private let uploads: UploadStore = UploadStore()

    init(faults: Faults) { self.faults = faults }

    func start(port: Int = 0) throws -> LoopbackServer {
        try LoopbackServer(port: port, bodyLimit: 0, requestLimit: 0) { self.handle($0) }
    }

    private func handle(_ request: RecordedRequest) -> Handling {
        let handling: Handling = uploads.handle(request) ?? .read(take: { _ in }, reply: self.reply)
        guard case .read(let take, let reply) = handling else { return handling }
        var link: FaultyLink = FaultyLink(faults: faults)
        return .read(take: { try link.carry($0, to: take) }, reply: reply)
    }

    private func reply(to request: RecordedRequest) -> Reply {
        switch request.path {
        case "/": .text(Self.routes + "\n", headers: [.contentType: MediaType.text.description])
        case "/feed": spoiled(feed(for: request))
        case "/chat": spoiled(chat)
        case "/files/SHA256SUMS": .text(PatternFile.checksums)
        case "/echo": .webSocket(for: request, deflate: "permessage-deflate") { try self.echo(to: $0) }
        case let path where path.hasPrefix("/files/"):
            PatternFile(name: path.lastComponent).map { spoiled($0.reply(to: request)) } ?? missing
        default: missing
        }
    }

    private var missing: Reply { .text("The routes are:\n\(Self.routes)\n", status: .notFound) }

    private func spoiled(_ reply: Reply) -> Reply {
        let paced: Reply = faults.bytesPerSecond.map(reply.throttled) ?? reply
        return faults.dropAfter.map { paced.fault(.cut, at: .body(after: $0)) } ?? paced
    }

    private func feed(for request: RecordedRequest) -> Reply {
        let query: HeaderParameters = HeaderParameters(
            request.target.cut(at: "?").after ?? "", separator: UInt8(ascii: "&"))
        guard let count = (query["count"] ?? "\(Int64.max)").decimal,
            let interval = Quantity.time(query["interval"] ?? "1")
        else {
            return .text("count is a whole number, and interval a time such as 0.5.\n", status: .badRequest)
        }
        let last: Int64 = request.headers[.lastEventID]?.decimal ?? 0
        guard last < count else { return .text(status: .noContent) }
        return Self.events(
            (last + 1...count).lazy.map { @Sendable in "id: \($0)\ndata: {\"tick\":\($0)}\n\n" }, every: interval)
    }

    private var chat: Reply {
        let words: [String] = Self.answer.pieces(between: " ").enumerated().map { index, word in
            #"data: {"choices":[{"delta":{"content":"\#(index == 0 ? "" : " ")\#(word)"}}]}"# + "\n\n"
        }
        return Self.events(words + ["data: [DONE]\n\n"], every: .milliseconds(30))
    }

    private static func events(_ texts: some Sequence<String> & Sendable, every interval: Duration) -> Reply {
        .chunks(
            PacedEvents(texts: texts, interval: interval), headers: [.contentType: MediaType.eventStream.description])
    }

    private func echo(to peer: WebSocketPeer) throws {
        var link: FaultyLink = FaultyLink(faults: faults)
        while let message = try peer.receive() {
            try link.carry(message.data) { _ in }
            try peer.send(message)
        }
    }
}

/// Applies the faults to the bytes that a client sends.
private struct FaultyLink {
    private struct Dropped: Error {}

    private let faults: Playground.Faults
    private let stopwatch: Stopwatch = Stopwatch()
    private var count: Int = 0

    init(faults: Playground.Faults) { self.faults = faults }

    mutating func carry(_ bytes: Data, to take: (Data) throws -> Void) throws {
        let kept: Data = bytes.prefix((faults.dropAfter ?? .max) - count)
        count += kept.count
        try take(kept)
        guard kept.count == bytes.count else { throw Dropped() }
        if let rate = faults.bytesPerSecond {
            block(for: Duration(clampingSeconds: Double(count) / Double(rate)) - stopwatch.elapsed)
        }
    }
}

private struct PacedEvents<Texts: Sequence<String> & Sendable>: Sequence, Sendable {
    let texts: Texts
    let interval: Duration

    func makeIterator() -> some IteratorProtocol<Data> {
        texts.enumerated().lazy.map { index, text in
            if index > 0 { block(for: interval) }
            return Data(text.utf8)
        }.makeIterator()
    }
}

/// Each connection has a thread to itself.
private func block(for time: Duration) {
    if time > .zero { poll(nil, 0, Int32(min(time.inSeconds * 1000, 3_600_000).rounded(.up))) }
}
