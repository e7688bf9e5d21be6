import RunnelBench
import RunnelKit
import RunnelQuery

/// How the command ends when its work does not: a code, a sentence, and perhaps the server's own words.
struct Failure: Error, CustomStringConvertible {
    /// How much of a server's body is shown.
    private static let detailLimit: Int = 4096

    let exitCode: ExitCode
    /// `nil` to end without a word.
    var sentence: String?
    /// What to do next. It follows the sentence when the command ends, but not in a note about a retry.
    var advice: String?
    /// Further lines, such as the body of a failed reply.
    var detail: String?

    /// The sentence, followed by the advice.
    var message: String? { sentence.map { sentence in advice.map { "\(sentence) \($0)" } ?? sentence } }

    var description: String { sentence ?? exitCode.meaning }

    static func usage(_ sentence: String) -> Failure { Failure(exitCode: .usage, sentence: sentence) }

    static let readerGone: Failure = Failure(exitCode: .success)
}

extension Failure {
    /// Puts a library error in the command's terms, with flags in place of settings.
    init(_ error: any Error) {
        switch error {
        case let failure as Failure:
            self = failure
        case HTTPError.transport(let failure):
            self.init(
                exitCode: Self.exitCode(for: failure.kind),
                sentence: Self.join(failure.reason, Advice.hint(for: failure))
            )
        case HTTPError.server(let failure):
            self.init(
                exitCode: .refused, sentence: Self.join(failure.reason, Advice.hint(for: failure)),
                detail: failure.excerpt(limit: Self.detailLimit))
        case HTTPError.decoding(let failure):
            self.init(exitCode: .badReply, sentence: failure.description)
        case let error as StreamError:
            let codes: [StreamError.Kind: ExitCode] = [
                .failureEvent: .refused, .reportedError: .refused, .abnormalFinish: .refused, .refusal: .refused,
                .missingEndMarker: .endedEarly, .unfinishedAnswer: .endedEarly, .crowdedPosition: .tooLarge,
                .otherFeed: .usage, .brokenHandler: .commandFailed,
            ]
            self.init(
                exitCode: codes[error.kind] ?? .badReply,
                sentence: Self.join(error.reason, Advice.hint(for: error)),
                detail: error.detail)
        case let error as WebSocketError:
            self.init(exitCode: error.closeFrame.isNormal ? .endedEarly : .refused, sentence: error.description)
        case let error as BenchmarkError:
            let codes: [BenchmarkError.Kind: ExitCode] = [
                .unfinished: .timeout, .nothingMeasured: .timeout, .failedReply: .refused,
                .unmetRequirement: .requirementFailed, .cannotMultiplex: .usage, .noCapacity: .requirementFailed,
                .lostMessages: .endedEarly,
            ]
            self.init(
                exitCode: codes[error.kind] ?? .badReply, sentence: Self.join(error.reason, Advice.hint(for: error)),
                detail: error.details.isEmpty ? nil : error.details.map { "  " + $0 }.joined(separator: "\n"))
        case let error as PrintingCommand.RunFailure:
            self.init(exitCode: .cannotRead, sentence: error.description)
        case let error as JQProgram.Failure:
            self.init(exitCode: .badReply, sentence: "A jq program has failed on a message: \(error).")
        case let error as SyncError where error.kind == .otherSource:
            self.init(exitCode: .usage, sentence: Self.join(error.description, "--overwrite takes it over"))
        case let error as SyncError:
            self.init(exitCode: .badReply, sentence: error.description)
        case let error as ChecksumError:
            self.init(exitCode: .checksum, sentence: error.description)
        case let error as FileError:
            let codes: [FileError.Kind: ExitCode] = [.unreadable: .cannotRead, .locked: .locked, .tooLarge: .tooLarge]
            self.init(
                exitCode: codes[error.kind] ?? .cannotWrite,
                sentence: Self.join(error.description, Advice.hint(for: error)))
        default:
            self.init(exitCode: .internalError, sentence: "\(error)")
        }
        advice = advice ?? Advice.after(error)
    }

    /// This failure with more to say after a semicolon.
    func adding(_ remark: String) -> Failure {
        var failure = self
        failure.sentence = sentence.map { Self.join($0, remark) }
        return failure
    }

    static func join(_ sentence: String, _ hint: String?) -> String {
        hint.map { "\(sentence.dropLast()); \($0)." } ?? sentence
    }

    private static func exitCode(for kind: TransportFailure.Kind) -> ExitCode {
        switch kind {
        case .dns: .nameNotResolved
        case .offline, .cannotConnect: .cannotConnect
        case .protocolViolation: .badReply
        case .timeout: .timeout
        case .tooManyRedirects: .tooManyRedirects
        case .tls: .tls
        case .tooLarge: .tooLarge
        case .invalidRequest, .unsupported: .usage
        default: .endedEarly
        }
    }
}
