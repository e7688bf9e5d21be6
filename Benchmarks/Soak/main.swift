// Streams, sockets and transfers against a `runnel serve` that drops connections, each cancelled at random and taken up
// again. usage: Soak URL FOLDER SECONDS. It prints the jobs that were checked and the cancellations, or fails.
import RunnelKit

struct Wrong: Error { let what: String }

struct Receipt: Decodable { let sha256: String? }

struct Soak: Sendable {
    let api: Client
    let sums: ChecksumList
    let folder: String
    let retry: RetryPolicy = RetryPolicy(
        limit: 20, backoff: Backoff(initial: .milliseconds(2), maximum: .milliseconds(50)))

    func check(_ holds: Bool, _ what: String) throws {
        if !holds { throw Wrong(what: what) }
    }

    /// Runs `job` until it ends by itself, and returns how often it was cancelled first.
    func interrupting(_ job: @escaping @Sendable () async throws -> Void) async throws -> Int {
        for cancellations in 0... {
            let task = Task(operation: job)
            let patience: Duration = .milliseconds(Int.random(in: 0...(40 + cancellations * 20)))
            try await withThrowingTaskGroup(of: Void.self) { group in
                group.addTask { try await Task.sleep(for: patience) }
                group.addTask { _ = await task.result }
                try await group.next()
                task.cancel()
                group.cancelAll()
            }
            do {
                try await task.value
                return cancellations
            } catch is CancellationError {}
        }
        return 0
    }

    func feed(at path: String) async throws -> Int {
        let count = Int.random(in: 1...30_000)
        let cancellations = try await interrupting {
            let position = try StreamPosition(path: path + ".state", output: path)
            let options = StreamOptions(retry: retry)
            for try await event in api.events(for: .get("/feed?count=\(count)&interval=0"), options: options).resuming(
                savingTo: position)
            {
                try position.markHandled(appending: Data("\(event.data)\n".utf8))
            }
            try position.close()
        }
        try check(
            Data(contentsOf: URL(filePath: path)) == Data((1...count).map { "{\"tick\":\($0)}\n" }.joined().utf8),
            "a feed's log")
        return cancellations
    }

    /// The download has no checksum to lean on. The server's hash of the upload vouches for both.
    func transfer(at path: String) async throws -> Int {
        let name = Bool.random() ? "1M.bin" : "10M.bin"
        let down = try await interrupting {
            try await api.download(
                "/files/" + name, to: path, options: DownloadOptions(connections: Int.random(in: 1...4), retry: retry))
        }
        let up: Int = try await interrupting {
            var options: TusOptions = TusOptions(stateFolder: path + ".tus", chunkSize: Bool.random() ? 200_000 : nil)
            options.retry = retry
            let url: String = try await api.uploadResumably(file: path, to: "/tus", options: options)
            let receipt: Receipt = try await Task { try await api.send(.get(url)) }.value
            try check(receipt.sha256 == sums[name]?.hex, "the hash of a file that went down and up")
        }
        return down + up
    }

    func socket(at _: String) async throws -> Int {
        let exchange = Conversation(count: Int.random(in: 1...300))
        return try await interrupting {
            var options = WebSocketOptions()
            options.retry = retry
            options.compresses = Bool.random()
            try await api.withReconnectingWebSocket(.get("/echo"), options: options) { socket in
                while case let questions = await exchange.unanswered(), !questions.isEmpty {
                    for question in questions { try await socket.send(question) }
                    for question in questions {
                        try check(await socket.receive() == .text(question), "a socket's answer")
                        await exchange.noteAnswer()
                    }
                }
            }
        }
    }
}

actor Conversation {
    private let count: Int
    private var answered: Int = 0

    init(count: Int) { self.count = count }

    /// The next few questions, of many sizes.
    func unanswered() -> [String] {
        (answered..<count).prefix(Int.random(in: 1...5)).map { String(repeating: "\($0) ", count: $0 * 37 % 2000 + 1) }
    }

    func noteAnswer() { answered += 1 }
}

guard CommandLine.arguments.count == 4, let seconds = Int(CommandLine.arguments[3]) else {
    fatalError("usage: Soak URL FOLDER SECONDS")
}
let api: Client = Client(baseURL: URL(string: CommandLine.arguments[1]))
let soak: Soak = Soak(
    api: api, sums: try ChecksumList(data: await api.data(for: .get("/files/SHA256SUMS")).data),
    folder: CommandLine.arguments[2])
let end: ContinuousClock.Instant = .now + .seconds(seconds)
let total: (jobs: Int, cancellations: Int) = try await withThrowingTaskGroup(of: (Int, Int).self) { [soak, end] group in
    for worker in 0..<6 {
        group.addTask {
            var jobs = 0
            var cancellations = 0
            while .now < end {
                let place = "\(soak.folder)/\(worker)"
                try FileManager.default.createDirectory(atPath: place, withIntermediateDirectories: true)
                cancellations += try await [soak.feed, soak.transfer, soak.socket][worker % 3](place + "/file")
                jobs += 1
                try FileManager.default.removeItem(atPath: place)
            }
            return (jobs, cancellations)
        }
    }
    var sum = (0, 0)
    while let part = try await group.next() { sum = (sum.0 + part.0, sum.1 + part.1) }
    return sum
}
print(total.jobs, total.cancellations)
