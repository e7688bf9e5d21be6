import RunnelKit
import RunnelQuery

/// Applies the flags' expressions to each message, and formats those that are to be printed.
struct MessageInspector: Sendable {
    private let eventTypes: [String]
    private let filters: [JSONCondition]
    private let failures: [JSONCondition]
    private let endings: [JSONCondition]
    private let cursor: JSONField?
    private let selection: JSONSelection?
    /// Whether any of these but the selection is given.
    private let hasConditions: Bool
    private let includesEnd: Bool
    /// With `--echo`, messages are only counted.
    private let prints: Bool
    private let format: MessageFormat
    private let console: Console

    private var scratch: [UInt8] = []
    private var hasNotedOtherText: Bool = false
    private var hasSelected: Bool = false
    /// The first JSON that lacked the path.
    private var firstMiss: String?

    init(_ context: Context) throws {
        let arguments = context.arguments
        eventTypes = arguments.values(.event)
        filters = try arguments.expressions(.filter, JSONCondition.init)
        failures = try arguments.expressions(.failIf, JSONCondition.init)
        endings = try arguments.expressions(.untilMatch, JSONCondition.init)
        cursor = try arguments.expressions(.cursor, JSONField.init).last
        selection = try arguments.expressions(.select, JSONSelection.init).last
        hasConditions = [Option.event, .filter, .failIf, .untilMatch, .cursor].contains(where: arguments.has)
        includesEnd = arguments.has(.includeEnd)
        prints = !arguments.has(.echo)
        format = MessageFormat(arguments)
        console = context.console
    }

    @inline(__always)
    mutating func inspect(_ message: FeedMessage, into output: inout [UInt8]) -> Inspection {
        guard hasConditions || message.isEndMarker else { return Inspection(print(message, into: &output)) }
        var inspection = Inspection(.unwanted)
        if let json = message.json {
            inspection.position = cursor?.text(in: json)
            inspection.isLast = endings.contains { $0.matches(json) }
            if failures.contains(where: { $0.matches(json) }) { inspection.use = .failure }
        }
        if inspection.use != .failure, message.isEndMarker ? includesEnd : passesFilters(message) {
            inspection.use = print(message, into: &output)
        }
        return inspection
    }

    /// A mistyped path would otherwise look like a silent feed.
    func noteIfNothingWasSelected() {
        guard !hasSelected, let firstMiss else { return }
        console.note("No message had a value at the path of --select. The first data was: \(firstMiss)")
    }

    private func passesFilters(_ message: FeedMessage) -> Bool {
        guard eventTypes.isEmpty || eventTypes.contains(message.type) else { return false }
        guard let json = message.json else { return filters.isEmpty }
        return filters.allSatisfy { $0.matches(json) }
    }

    @inline(__always)
    private mutating func print(_ message: FeedMessage, into output: inout [UInt8]) -> Inspection.Use {
        guard prints else { return .wanted }
        guard selection == nil else { return select(from: message, into: &output) }
        format.append(message, to: &output)
        return .wanted
    }

    private mutating func select(from message: FeedMessage, into output: inout [UInt8]) -> Inspection.Use {
        guard let json = message.json else {
            noteOtherText(message)
            return .unwanted
        }
        var use = Inspection.Use.unwanted
        selection?.forEachResult(in: json, scratch: &scratch) { [format] text in
            format.append(text, of: message, to: &output)
            if use != .wanted { use = text.isEmpty ? .blank : .wanted }
        }
        if use != .unwanted { hasSelected = true }
        if !hasSelected, firstMiss == nil { firstMiss = String(excerptOf: message.data) }
        return use
    }

    private mutating func noteOtherText(_ message: FeedMessage) {
        guard !hasNotedOtherText, !message.isEndMarker, !message.data.isEmpty else { return }
        hasNotedOtherText = true
        let start = String(excerptOf: message.data, limit: 60)
        console.note("Skipping data that is not JSON, starting with: \(start)")
        if message.kind == .line, ["data:", "event:", "id:"].contains(where: start.hasPrefix) {
            console.note("That looks like a server-sent event, which runnel sse reads.")
        }
    }
}
