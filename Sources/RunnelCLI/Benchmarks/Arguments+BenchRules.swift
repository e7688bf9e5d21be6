import RunnelBench
import RunnelKit

extension Option {
    static let ofChat: [Option] = [
        .model, .inputTokens, .outputTokens, .prefixTokens, .prefixes, .turns, .prompts, .replay, .speed, .promptWords,
        .maxTokens,
    ]
    static let ofFeed: [Option] = [
        .publish, .publishBody, .publishHeader, .ramp, .cursor, .cursorParameter, .retryDelay,
    ]
}

// Which flags of `runnel bench` go together.
extension Arguments {
    private static let optionsOfKinds: [(options: [Option], kinds: [Benchmark.Kind])] = [
        (Option.ofChat, [.chat]), (Option.ofFeed, [.feed]), ([.bodies, .benchFailIf], [.http, .sse]),
        ([.until, .untilEvent, .untilMatch], [.sse]), ([.benchSend], [.ws, .feed]), ([.replyMatch], [.ws]),
        ([.requests], [.http]), ([.slo, .find, .attain], [.http, .chat, .ws]),
        ([.priorKnowledge], Benchmark.Kind.all.filter { $0 != .ws }),
        ([.streams], Benchmark.Kind.all.filter { $0 != .ws && $0 != .feed }),
    ]

    private static let conflicts: [(Option, [Option])] = [
        (.prompts, [.promptWords, .inputTokens]), (.inputTokens, [.promptWords]), (.outputTokens, [.maxTokens]),
        (.benchSend, [.size]), (.requests, [.bodies, .method] + Option.bodyPieces), (.bodies, Option.bodyPieces),
        (.find, [.benchCount, .startAt]), (.publish, [.size]),
        (
            .replay,
            [
                .rate, .find, .prompts, .promptWords, .inputTokens, .outputTokens, .maxTokens, .prefixTokens, .turns,
                .arrivals,
            ]
        ),
    ]

    private static let needs: [(Option, Option)] = [
        (.find, .slo), (.attain, .find), (.speed, .replay), (.prefixes, .prefixTokens),
    ]

    /// Refuses flags that contradict each other, or that would have no effect.
    func checkBenchFlags(for kind: Benchmark.Kind) throws {
        if let value = values(.data).first(where: { $0.utf8.last?.isLetter == true && Quantity.time($0) != nil }) {
            throw Failure.usage(
                "-d would send the text \"\(value)\"; --duration \(value) sets the time, and --data-raw sends such text."
            )
        }
        for (options, kinds) in Self.optionsOfKinds where !kinds.contains(kind) {
            guard let option = options.first(where: has) else { continue }
            let names = kinds.map(\.name)
            let list = [names.dropLast().joined(separator: ", "), names.last ?? ""].filter { !$0.isEmpty }
            throw Failure.usage("\(option.flag) is for runnel bench \(list.joined(separator: " and ")).")
        }
        for (option, others) in Self.conflicts where has(option) {
            guard let other = others.first(where: has) else { continue }
            throw Failure.usage("\(option.flag) cannot be used with \(other.flag).")
        }
        if let (option, other) = Self.needs.first(where: { has($0) && !has($1) }) {
            throw Failure.usage("\(option.flag) needs \(other.flag).")
        }
        try checkOutputFiles()
        try checkLoad(for: kind)
    }

    private func checkLoad(for kind: Benchmark.Kind) throws {
        guard !has(.arrivals) || has(.rate) || text(.find) == "rate" || kind == .feed else {
            throw Failure.usage("--arrivals needs --rate.")
        }
        guard text(.find) != "connections" || !has(.rate) else {
            throw Failure.usage("--find connections cannot be used with --rate; -c says where it starts.")
        }
        guard try !has(.find) || sweepSteps() == nil else {
            throw Failure.usage("--find chooses the loads itself, so --rate and -c take one value to start from.")
        }
        guard number(.threads) ?? 1 <= 1024 else { throw Failure.usage("--threads takes a number up to 1024.") }
    }

    private func checkOutputFiles() throws {
        let files = [Option.operationLog, .html, .requests, .bodies, .prompts, .replay].compactMap { option in
            text(option).map { (option, $0) }
        }
        for (output, path) in files where output == .operationLog || output == .html {
            guard let (other, _) = files.first(where: { $0.0 != output && File.isSame($0.1, path) }) else { continue }
            throw Failure.usage("\(output.flag) and \(other.flag) name the same file.")
        }
    }
}
