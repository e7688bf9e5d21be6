/// The exit codes, which are curl's; 32 is aria2's, 99 is k6's, and 123 is that of xargs.
enum ExitCode: Int32, CaseIterable {
    case success = 0
    case internalError = 1
    case usage = 2
    case nameNotResolved = 6
    case cannotConnect = 7
    case badReply = 8
    case endedEarly = 18
    case refused = 22
    case cannotWrite = 23
    case cannotRead = 26
    case timeout = 28
    case checksum = 32
    case tooManyRedirects = 47
    case tls = 60
    case tooLarge = 63
    case locked = 75
    case requirementFailed = 99
    case commandFailed = 123
    case hungUp = 129
    case interrupted = 130
    case terminated = 143

    var meaning: String {
        switch self {
        case .success: "The job is complete"
        case .internalError: "A bug in runnel"
        case .usage: "Wrong usage, or an invalid URL or header"
        case .nameNotResolved: "The host name could not be resolved"
        case .cannotConnect: "No connection could be made"
        case .badReply: "The response broke the protocol, or is not of the expected type"
        case .endedEarly: "The transfer ended early, input was left unsent, or a benchmark's messages were lost"
        case .refused:
            "The server reported a failure: by a status, an error inside the stream or a WebSocket close code"
        case .cannotWrite: "A local file could not be written"
        case .cannotRead: "A local file could not be read"
        case .timeout: "A time limit was reached"
        case .checksum: "A checksum did not match, or the checksum list does not have the file"
        case .tooManyRedirects: "There were too many redirects"
        case .tls: "A certificate or a pinned key was rejected"
        case .tooLarge: "A size limit was exceeded"
        case .locked: "Another process has locked the file"
        case .requirementFailed: "A benchmark's report does not meet --require, or no load meets --slo"
        case .commandFailed: "The command of --exec failed"
        case .hungUp: "Stopped by SIGHUP, after saving state"
        case .interrupted: "Stopped by SIGINT, after saving state"
        case .terminated: "Stopped by SIGTERM, after saving state"
        }
    }
}
