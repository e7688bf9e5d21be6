import Glibc
import RunnelBench
import RunnelKit

/// What to do next about a library error, in the command's terms.
enum Advice {
    private static let lookAtHeaders: String = "Run again with -v to see the headers that were sent and received."
    private static let tryLater: String = "Try again later."

    /// A sentence to follow the error's own, or `nil` if that one says what to do.
    static func after(_ error: any Error) -> String? {
        switch error {
        case HTTPError.transport(let failure): after(failure)
        case HTTPError.server(let failure): after(failure)
        case let error as StreamError: after(error)
        case let error as FileError: after(error)
        case let error as ChecksumError where error.expected == nil:
            "Check the URL and the list. To download every file in a list, use --manifest."
        case is ChecksumError:
            "Run again to start over. If that fails too, the server's file or the expected checksum is wrong."
        default: nil
        }
    }

    private static func after(_ failure: TransportFailure) -> String? {
        switch failure.kind {
        case .dns: "Check the spelling of the host name, and your network connection."
        case .offline: "Check your network connection."
        case .cannotConnect where failure.cause == .tlsHandshake:
            "Check that the port serves TLS, not plain HTTP."
        case .cannotConnect where failure.cause == .noConnection:
            "Check the address, and that the server is running."
        case .connectionLost where failure.cause == .bodyNotTaken:
            "Check what the server has stored, and its limit on size."
        case .connectionLost: "Try again, if the request is safe to repeat."
        case .protocolViolation where failure.cause == .webPage: "Check the URL, and whether it needs credentials."
        case .protocolViolation where failure.cause == .downgrade: nil
        case .protocolViolation: lookAtHeaders
        default: nil
        }
    }

    private static func after(_ failure: ServerFailure) -> String? {
        switch failure.status.code {
        case _ where failure.head.signInPage != nil: "Check your credentials."
        case 301...302 where failure.head.location != nil: "Check the URL and your credentials."
        case 401 where failure.head.sent?.request.mayCarryCredentials == false:
            "That is another origin, so it got none of your headers or credentials; --location-trusted sends them."
        case 401: "Check your credentials, which --bearer, --user or --header sends."
        case 403 where failure.head.retryAfter != nil: tryLater
        case 403: "Check that your credentials allow this, and that the link has not expired."
        case 404, 410: "Check the URL."
        case 405:
            failure.headers["Allow"] == "POST"
                ? "This URL needs a POST; --json or --data sends one." : "Check the URL and the method."
        case 407: "Give the proxy's credentials as --proxy http://USER:PASSWORD@HOST:PORT."
        case 413: "Send less, or have the server's limit on size raised."
        case 415: "Check which Content-Type the server expects; --header sets it."
        case _ where RetryPolicy().statuses.contains(failure.status): tryLater
        // The server's own words follow.
        case _ where !failure.body.isEmpty: nil
        default: lookAtHeaders
        }
    }

    private static func after(_ error: StreamError) -> String? {
        switch error.kind {
        case .unfinishedAnswer:
            "Discard the output, and send the request again. A model's long answer may need a larger limit or context."
        case .brokenHandler:
            "Fix the command, and give it the last dead letters, whose text jq -r .data prints. With --state, the next "
                + "run starts after those."
        case .missingEndMarker: "The output may be incomplete; if it is not, check the end marker or condition."
        case .wrongContentType where error.contentType?.essence == "text/html": "Check the URL and your credentials."
        default: nil
        }
    }

    private static func after(_ error: FileError) -> String? {
        guard error.kind != .locked else { return "Wait for the other run to end, or use another file." }
        return switch error.code {
        case ENOENT, ENOTDIR, EISDIR: "Check the path."
        case EACCES, EPERM, EROFS: "Check the permissions, or use another path."
        case ENOSPC, EDQUOT: "Free some disk space, and run again."
        case EMFILE: "Raise the limit with ulimit -n."
        default: nil
        }
    }
}

/// A hint names a flag or a command. It becomes part of the error's sentence, so a note about a retry shows it too.
extension Advice {
    static func hint(for error: StreamError) -> String? {
        switch error.kind {
        case .abnormalFinish: "--allow-finish REASON accepts it"
        case .missedAnswer: "check the path of --select"
        case .noPosition: "--cursor PATH takes one from each message's JSON, if it has one at that path"
        case .crowdedPosition: "give --cursor a value that fewer messages share"
        case .otherFeed: "give each feed a --state file of its own, or take this one over with --adopt-state"
        default: error.contentType.flatMap(hint(for:))
        }
    }

    static func hint(for error: BenchmarkError) -> String? {
        switch error.kind {
        case .unfinished: "if the server is only slow, --grace waits longer"
        case .nothingMeasured: "try a longer --duration"
        case .lostMessages: "--grace waits longer for late ones, and --cursor resumes a feed that has no event IDs"
        case .cannotCalibrate: "--prompt-words sets a length in words instead"
        case .extraMessages: "--reply-match says which one is"
        case .cannotMultiplex:
            "--streams needs HTTP/2, which without TLS, or for download and upload, needs --http2-prior-knowledge"
        default: nil
        }
    }

    private static func hint(for type: MediaType) -> String? {
        switch type {
        case .json: "runnel lines shows it, and a chat server streams only if asked with \"stream\": true"
        case "text/event-stream": "runnel sse reads it"
        default: type.essence.includes("json") || type == .text ? "runnel lines reads such a stream" : nil
        }
    }

    static func hint(for error: FileError) -> String? {
        switch error.remedy {
        case .continuePartialFile: "--overwrite replaces it, and --continue finishes it if it is a partial download"
        case .keepPaths: "--keep-path keeps different URLs apart"
        case .saveInFolder: "--dir names a folder to save into"
        case .leaveOut: "--exclude keeps it and leaves it out of the copy, and --overwrite replaces it"
        case nil: error.kind == .exists ? "--overwrite replaces it" : nil
        }
    }

    static func hint(for failure: ServerFailure) -> String? {
        if failure.head.signInPage != nil { return "--allow-html accepts the page" }
        guard (301...302).contains(failure.status.code), failure.head.location != nil else { return nil }
        return "the request was not taken, and --post\(failure.status.code) sends it there"
    }

    static func hint(for failure: TransportFailure) -> String? {
        let limits: [TransportFailure.Cause: Option] = [
            .connectTimeout: .connectTimeout, .idleTimeout: .idleTimeout, .totalTimeout: .maxTime,
            .maxEventSize: .maxEventSize, .maxMessageSize: .maxMessageSize, .pingTimeout: .pingTimeout,
            .redirectLimit: .maxRedirects, .staleFeed: .staleAfter,
        ]
        return switch failure.cause {
        case .feedDuration: "run again without --duration to see why"
        case .unmetExpectation: "check the login and --expect, whose limit --connect-timeout sets"
        case .webPage: "--allow-html saves it anyway"
        case .untrustedCertificate: "pass its CA certificate with --cacert"
        case .severalOrigins: "--base URL names the origin that gets them, and --location-trusted gives them to all"
        case .downgrade: "--proto-redir '=http,https' follows it without TLS"
        case let cause: cause.flatMap { limits[$0] }.map { "\($0.flag) raises the limit" }
        }
    }
}
