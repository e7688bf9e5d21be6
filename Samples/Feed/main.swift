// Appends a feed to a log. However it is stopped, the next run carries on, and each event is in the log once.
import RunnelKit

guard CommandLine.arguments.count == 3 else { fatalError("usage: FeedSample URL LOG") }
let (url, log): (String, String) = (CommandLine.arguments[1], CommandLine.arguments[2])

let position: StreamPosition = try StreamPosition(path: log + ".state", output: log)
let options: StreamOptions = StreamOptions(lastEventID: position.lastEventID) { state in
    if case .waiting(let delay, let error?) = state { print("\(error) Back in \(delay).") }
}
for try await event in Client().events(for: .get(url), options: options) {
    try position.advance(to: event.id, appending: Data("\(event.data)\n".utf8))
}
try position.close()
