import RunnelCore

/// A feed server without a network. Its messages are JSON, with their position in `at`.
struct SimulatedServer {
    enum Resumption: CaseIterable { case exclusive, inclusive, backlog }

    enum Positions: CaseIterable {
        case counter
        /// Unix times that many messages share, some of which are identical.
        case seconds
        /// The same, in the form of RFC 3339.
        case dates
    }

    struct Message: Equatable {
        enum Kind { case wanted, unwanted, damaged }

        let instant: Int
        let kind: Kind
        let text: String
    }

    let messages: [Message]
    /// How many of the messages exist so far.
    var published: Int = 1

    private let resumption: Resumption
    private let positions: Positions
    private let greets: Bool

    init(count: Int, _ resumption: Resumption, _ positions: Positions, random: inout SeededRandom) {
        self.resumption = resumption
        self.positions = positions
        greets = random.number(0...1) == 0
        var instant = 10
        messages = (0..<count).map { number in
            if positions == .counter || random.number(0...3) == 0 { instant += random.number(1...2) }
            let kind: Message.Kind = random.number(0...60) == 0 ? .damaged : random.pick([.wanted, .wanted, .unwanted])
            let body = kind != .damaged && random.number(0...1) == 0 ? 0 : number
            let start =
                #"{"at":"\#(Self.position(instant, as: positions))","wanted":\#(kind == .wanted),"body":\#(body)"#
            return Message(instant: instant, kind: kind, text: kind == .damaged ? start : start + "}")
        }
    }

    /// What a connection brings for a client that asks to carry on from `position`.
    func reply(after position: String, random: inout SeededRandom) -> [String] {
        let known = messages.prefix(published)
        // Every form has a fixed width, and so sorts as text.
        func first(where isLater: (String) -> Bool) -> Int {
            known.firstIndex { isLater(Self.position($0.instant, as: positions)) } ?? published
        }
        let start =
            switch resumption {
            case .exclusive: first { $0 > position }
            case .inclusive: first { $0 >= position }
            case .backlog: max(0, first { $0 > position } - random.number(0...60))
            }
        let present = Self.position(known.last?.instant ?? 0, as: positions)
        let greeting = #"{"at":"\#(present)","wanted":false,"connection":"\#(random.next())"}"#
        return (greets ? [greeting] : []) + known[start...].map(\.text)
    }

    private static func position(_ instant: Int, as positions: Positions) -> String {
        switch positions {
        case .counter: "\(10_000 + instant)"
        case .seconds: "\(1_700_000_000 + instant)"
        case .dates: "2024-02-29T10:\((instant / 60).padded(to: 2)):\((instant % 60).padded(to: 2))Z"
        }
    }
}
