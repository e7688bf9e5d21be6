// One piece of work through the library. Streams are read on the main actor, as a script would read them; exchanges in
// turn run off it, as in a server. It prints a count, a size and the seconds taken.
// usage: LibraryBenchmark events|batches|receive|gets|echo URL COUNT [on-loop|off-loop [URL_OF_AN_IDLE_STREAM]]
import Glibc
import RunnelKit

struct Item: Decodable {
    let id: Int
    let name: String
}

struct Work {
    typealias Tally = (count: Int, size: Int)

    let url: String
    let count: Int
    let api: Client

    var options: WebSocketOptions {
        var options = WebSocketOptions()
        options.compresses = false
        return options
    }

    @MainActor func events() async throws -> Tally {
        var tally: Tally = (0, 0)
        for try await event in api.events(for: .get(url), options: StreamOptions(reconnects: false)) {
            tally = (tally.count + 1, tally.size + event.data.utf8.count)
        }
        return tally
    }

    @MainActor func batches() async throws -> Tally {
        var tally: Tally = (0, 0)
        for try await batch in api.events(for: .get(url), options: StreamOptions(reconnects: false)).batches {
            tally.count += batch.count
            batch.forEachEvent { _, _, data in tally.size += data.count }
        }
        return tally
    }

    @MainActor func receive() async throws -> Tally {
        try await api.withWebSocket(url, options: options) { socket in
            var tally: Tally = (0, 0)
            for try await case .binary(let data) in socket.messages {
                tally = (tally.count + 1, tally.size + data.count)
            }
            return tally
        }
    }

    func gets() async throws -> Tally {
        var size = 0
        for _ in 0..<count { size += try await api.send(Endpoint<Item>.get(url)).id }
        return (count, size)
    }

    func echo() async throws -> Tally {
        try await api.withWebSocket(url, options: options) { socket in
            let text = String(repeating: "x", count: 64)
            var size = 0
            for _ in 0..<count {
                try await socket.send(text)
                if case .text(let answer) = try await socket.receive() { size += answer.utf8.count }
            }
            return (count, size)
        }
    }
}

let arguments: [String] = CommandLine.arguments + ["", "", "", "", ""]
let engine: CurlTransport = CurlTransport()
let work: Work = Work(url: arguments[2], count: Int(arguments[3]) ?? 0, api: Client(transport: engine))
do {
    var idleStreams: [ResponseBody] = []
    while !arguments[5].isEmpty, idleStreams.count < 100 {
        idleStreams.append(try await work.api.bytes(for: .get(arguments[5])).bytes)
    }
    defer { withExtendedLifetime(idleStreams) {} }
    let run: @Sendable () async throws -> Work.Tally = { [work, kind = arguments[1]] in
        switch kind {
        case "events": try await work.events()
        case "batches": try await work.batches()
        case "gets": try await work.gets()
        case "echo": try await work.echo()
        default: try await work.receive()
        }
    }
    let start = ContinuousClock.now
    let tally = try await arguments[4] == "on-loop" ? engine.onEventLoop(run) : run()
    print(tally.count, tally.size, (.now - start) / .seconds(1))
} catch {
    let line = "\(error)\n"
    write(STDERR_FILENO, line, line.utf8.count)
    exit(1)
}
