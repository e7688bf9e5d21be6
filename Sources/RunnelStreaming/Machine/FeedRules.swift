import RunnelCore

/// What a ``FeedMachine`` is to expect of a feed.
package struct FeedRules: Sendable {
    /// Where positions come from.
    enum Positions { case none, eventIDs, inspected }

    let format: StreamFormat
    let markers: [EndMarker]
    let failureTypes: [String]
    /// No longer message is a marker or a failure event, which rules out most at a glance.
    let endSizeLimit: Int
    package let count: Int?
    package let hasDuration: Bool
    /// `nil` for a loop over elements, which stops at an error and is given blank lines.
    var processing: ProcessingOptions?
    /// Whether the messages come from a server, and not from a file or a stand-in.
    let isRemote: Bool
    package internal(set) var reconnects: Bool = false

    var checksAnswers: Bool
    /// Whether the error of a Kubernetes watch is looked for. It is unmistakable, so even a GET is checked.
    let checksWatches: Bool
    let allowedReasons: Set<String>
    var question: Question = Question()
    /// The API whose ending must come, if that is known beforehand.
    package var expectedAPI: AnswerCheck.API?

    var positions: Positions
    let firstPosition: String
    /// Whether the request has a position of its own, such as `since=all`.
    let requestHasPosition: Bool
    var dropsReplays: Bool = false
    /// How many messages are known for replays in any case.
    var backlogLimit: Int = FeedPlace.backlogLimit
    /// Whether messages come with their JSON, although one that has none is no fault.
    var lendsJSON: Bool = false
    var savesPosition: Bool = false
    var sendsPositionInHeader: Bool = true

    package init(
        _ format: StreamFormat, options: StreamOptions, answering request: Request?, processing: ProcessingOptions?
    ) {
        // A feed may carry records about errors. Any request but a GET asks for one answer.
        let isAnswer = request.map { $0.method != .get } ?? false
        self.format = format
        self.processing = processing
        markers = options.endMarkers
        failureTypes = format == .events ? options.failureEvents.map(Array.init) ?? (isAnswer ? ["error"] : []) : []
        endSizeLimit = failureTypes.isEmpty ? markers.map { $0.dataSize ?? .max }.max() ?? -1 : .max
        count = options.count
        hasDuration = options.duration != nil
        isRemote = request != nil
        checksAnswers = options.checksErrors ?? isAnswer
        checksWatches = options.checksErrors ?? isRemote
        allowedReasons = Set(options.allowedFinishReasons.map(\.asciiLowercased))
        positions = format == .events ? .eventIDs : .none
        firstPosition = options.lastEventID ?? ""
        requestHasPosition =
            options.startsAtPosition ?? options.positionParameter.map { name in
                request?.target.parameters.contains { $0.name.elementsEqual(name.utf8) && !$0.value.isEmpty } == true
            }
            ?? (request?.headers.contains(.lastEventID) == true)
    }

    /// Whether something other than the server decides when the feed is complete.
    package var hasOwnEnd: Bool {
        count != nil || hasDuration || processing?.awaitsLast == true || markers.contains(where: \.isRequired)
    }

    var keepsDeadLetters: Bool { processing?.onDeadLetter != nil }
    var expectsJSON: Bool { processing?.expectsJSON == true }
}
