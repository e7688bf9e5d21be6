// One piece of work through the library, written as a script would write it, on the main actor.
// usage: LibraryBenchmark events|gets|echo|receive URL COUNT. It prints a count, a size and the seconds taken.
import RunnelKit

struct Item: Decodable {
    let id: Int
    let name: String
}

let arguments: [String] = CommandLine.arguments + ["", "", ""]
let (url, wanted): (String, Int) = (arguments[2], Int(arguments[3]) ?? 0)
let api: Client = Client()
var options: WebSocketOptions = WebSocketOptions()
options.compresses = false
var (count, size): (Int, Int) = (0, 0)
let start: ContinuousClock.Instant = .now

switch arguments[1] {
case "events":
    for try await event in api.events(for: .get(url), options: StreamOptions(reconnects: false)) {
        (count, size) = (count + 1, size + event.data.utf8.count)
    }
case "gets":
    while count < wanted {
        let item: Item = try await api.send(.get(url))
        (count, size) = (count + 1, size + item.id)
    }
case "echo":
    try await api.withWebSocket(url, options: options) { socket in
        let text: String = String(repeating: "x", count: 64)
        while count < wanted {
            try await socket.send(text)
            guard case .text(let answer) = try await socket.receive() else { return }
            (count, size) = (count + 1, size + answer.utf8.count)
        }
    }
default:
    try await api.withWebSocket(url, options: options) { socket in
        for try await case .binary(let data) in socket.messages { (count, size) = (count + 1, size + data.count) }
    }
}
print(count, size, (.now - start) / .seconds(1))
