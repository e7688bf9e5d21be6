// Sends each word and waits for its answer. After a lost connection it asks again what was not answered.
import RunnelKit

guard CommandLine.arguments.count > 2 else { fatalError("usage: SocketSample URL WORD...") }

var unanswered: ArraySlice<String> = CommandLine.arguments.dropFirst(2)
try await Client().withReconnectingWebSocket(.get(CommandLine.arguments[1])) { socket in
    print("(connected)")
    while let word = unanswered.first {
        try await socket.send(word)
        guard case .text(let answer) = try await socket.receive() else { return }
        print(answer)
        unanswered.removeFirst()
    }
}
