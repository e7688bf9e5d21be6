/// Why a run is over. Whether that is a success is for its verdict to say.
package enum FeedEnding: Sendable {
    /// As many messages as were asked for have come.
    case count
    case duration
    /// A required marker has come, or a message that was found to be the last.
    case matched
    case optionalMarker
    /// The server has ended the stream.
    case ended
    case noContent
    /// The connection has failed, and no other follows.
    case lost(any Error)
    /// A message or its reader has failed.
    case failed(any Error)

    /// Whether the reader has had enough, wherever the stream stood.
    var isLimit: Bool {
        switch self {
        case .count, .duration: true
        default: false
        }
    }
}
