import RunnelKit
import RunnelQuery

/// Applies the flags' expressions to each message, and formats those that are to be printed.
struct MessageInspector: Sendable {
    private let eventTypes: [String]
    private let filters: [JQExpression<JSONCondition>]
    private let failures: [JQExpression<JSONCondition>]
    private let endings: [JQExpression<JSONCondition>]
    private let cursor: JSONField?
    private let selection: JQExpression<JSONSelection>?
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
        filters = try arguments.programs(.filter, JQExpression<JSONCondition>.init)
        failures = try arguments.programs(.failIf, JQExpression<JSONCondition>.init)
        endings = try arguments.programs(.untilMatch, JQExpression<JSONCondition>.init)
        cursor = try arguments.expressions(.cursor, JSONField.init).last
        selection = try arguments.programs(.select, JQExpression<JSONSelection>.init).last
        hasConditions = [Option.event, .filter, .failIf, .untilMatch, .cursor].contains(where: arguments.has)
        includesEnd = arguments.has(.includeEnd)
        prints = !arguments.has(.echo)
        format = MessageFormat(arguments)
        console = context.console
    }

    @inline(__always)
    mutating func inspect(_ message: FeedMessage, into output: inout [UInt8]) -> Inspection {
        var inspection = Inspection(.unwanted)
        do {
            if hasConditions || message.isEndMarker || message.isDialogue {
                try judge(message, into: &inspection, output: &output)
            } else {
                inspection.use = try print(message, into: &output)
            }
        } catch {
            (inspection.use, inspection.damage) = (.damaged, "\(error)")
        }
        return inspection
    }

    /// Whether `--fail-if` matches. One that does wins over one that cannot be run.
    func isFailure(_ json: JSONView) throws -> Bool {
        var problem: (any Error)?
        for condition in failures {
            do { if try condition.matches(json) { return true } } catch { problem = problem ?? error }
        }
        if let problem { throw problem }
        return false
    }

    /// What has been found before a program fails still holds.
    private mutating func judge(_ message: FeedMessage, into inspection: inout Inspection, output: inout [UInt8]) throws
    {
        if let json = message.json {
            if let position = cursor?.value(in: json) {
                (inspection.position, inspection.isPositionANumber) = (position.scalarText, position.kind == .number)
            }
            guard try failures.isEmpty || !isFailure(json) else { return inspection.use = .failure }
            inspection.isLast = try endings.contains { try $0.matches(json) }
        }
        guard !message.isDialogue else { return }
        if try message.isEndMarker ? includesEnd : passesFilters(message) {
            inspection.use = try print(message, into: &output)
        }
    }

    /// A mistyped path would otherwise look like a silent feed.
    func noteIfNothingWasSelected() {
        guard !hasSelected, let firstMiss else { return }
        console.note("--select had no result for any message. The first data was: \(firstMiss)")
    }

    private func passesFilters(_ message: FeedMessage) throws -> Bool {
        guard eventTypes.isEmpty || eventTypes.contains(message.type) else { return false }
        guard let json = message.json else { return filters.isEmpty }
        return try filters.allSatisfy { try $0.matches(json) }
    }

    @inline(__always)
    private mutating func print(_ message: FeedMessage, into output: inout [UInt8]) throws -> Inspection.Use {
        guard prints else { return .wanted }
        guard selection == nil else { return try select(from: message, into: &output) }
        format.append(message, to: &output)
        return .wanted
    }

    private mutating func select(from message: FeedMessage, into output: inout [UInt8]) throws -> Inspection.Use {
        guard let json = message.json else {
            noteOtherText(message)
            return .unwanted
        }
        var use = Inspection.Use.unwanted
        try selection?.forEachResult(in: json, scratch: &scratch) { [format] text in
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
