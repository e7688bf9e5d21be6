import RunnelBench
import RunnelKit

// What `runnel bench chat` asks.
extension Arguments {
    func setChatOptions(_ options: inout ChatOptions) async throws {
        options.model = text(.model)
        options.promptWords = number(.promptWords) ?? options.promptWords
        options.maxTokens = number(.maxTokens) ?? options.maxTokens
        options.inputTokens = try lengths(.inputTokens)
        options.outputTokens = try lengths(.outputTokens)
        options.prefixTokens = number(.prefixTokens) ?? options.prefixTokens
        options.prefixCount = number(.prefixes) ?? options.prefixCount
        options.turns = number(.turns) ?? options.turns
        if let text = text(.speed) {
            guard let speed = Double(text), speed > 0, speed.isFinite else {
                throw Failure.usage("--speed takes a number above 0, not \"\(text)\".")
            }
            options.speed = speed
        }
        if let path = text(.prompts) { try await options.readPrompts(atPath: path) }
        if let path = text(.replay) { try await options.readTrace(atPath: path) }
    }

    private func lengths(_ option: Option) throws -> ClosedRange<Int>? {
        guard let text = text(option) else { return nil }
        let (first, last) = text.cut(at: "-")
        guard let least = first.trimmed.decimal, let most = (last ?? first).trimmed.decimal, 0 < least, least <= most
        else {
            throw Failure.usage(
                "\(option.flag) takes a number from 1 up, or a range such as 500-2000, not \"\(text)\".")
        }
        return Int(clamping: least)...Int(clamping: most)
    }
}
