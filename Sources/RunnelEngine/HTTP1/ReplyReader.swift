import RunnelCore

/// Pulls one reply from a connection through a ``ReplyParser``. As a source, it gives the reply's body.
package struct ReplyReader: ChunkSource {
    private let parser: ReplyParser
    private var connection: any ChunkSource
    /// Read from the connection, and not yet parsed.
    private var held: Data

    /// `parser` may have read the head already, and `held` is then what came after that.
    package init(_ parser: ReplyParser, from connection: any ChunkSource, held: Data = Data()) {
        self.parser = parser
        self.connection = connection
        self.held = held
    }

    mutating func head() async throws -> ResponseHead {
        while true {
            if case .head = try nextEvent() { return parser.head }
            try await refill()
        }
    }

    /// All that follows the head of a 101.
    var rest: any ChunkSource { held.isEmpty ? connection : PeekedSource(opening: held, rest: connection) }

    package mutating func next() async throws -> Data? {
        while !parser.hasEnded {
            switch try nextEvent() {
            case .body(let piece): return piece
            case nil: try await refill()
            case .head, .end: continue
            }
        }
        return nil
    }

    private enum Event {
        case head, end
        case body(Data)
    }

    private mutating func nextEvent() throws -> Event? {
        let (event, used): (Event?, Int) = try held.withUnsafeBytes { bytes in
            var input = bytes[...]
            let event: Event? =
                switch try parser.next(from: &input) {
                case .head: .head
                case .body(let piece): .body(Data(piece))
                case .end: .end
                case nil: nil
                }
            return (event, input.startIndex)
        }
        held = held.dropFirst(used)
        return event
    }

    private mutating func refill() async throws {
        guard let chunk = try await connection.next() else { return try parser.finish() }
        held = chunk
    }
}
