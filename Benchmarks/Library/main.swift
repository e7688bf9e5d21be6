// Reads a feed as a script would, on the main actor, and prints its events, their bytes and the seconds taken.
import RunnelKit

let start: ContinuousClock.Instant = .now
var count: Int = 0
var bytes: Int = 0
for try await event in Client().events(
    for: .get(CommandLine.arguments.last ?? ""), options: StreamOptions(reconnects: false))
{
    count += 1
    bytes += event.data.utf8.count
}
print(count, bytes, (.now - start) / .seconds(1))
