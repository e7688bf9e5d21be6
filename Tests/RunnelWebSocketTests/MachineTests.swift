import RunnelCore
import TestSupport
import Testing

@testable import RunnelWebSocket

/// The machine alone, between a scripted app, a scripted server and a socket that takes bytes when it likes.
struct MachineTests {
    /// Performs the machine's actions in memory, and checks each as it comes.
    private struct World {
        var machine: WebSocketMachine
        var now: Duration = .zero
        var timer: Duration?

        // The app.
        var accepted: [WebSocketMessage] = []
        var delivered: [WebSocketMessage] = []
        var ending: Result<Void, any Error>?
        var hasSeenEnding: Bool = false
        var hasTakenMessage: Bool = false
        var hasSentLateUnprompted: Bool = false
        var isDisconnected: Bool = false

        // The server.
        var queued: Data = Data()
        var incoming: Data = Data()
        var sentByServer: [WebSocketMessage] = []
        var readByServer: [WebSocketEvent] = []
        /// How many messages had been accepted, and how many written, when the server's messages ended.
        var atEnding: (accepted: Int, written: Int)?
        private var encoder: FrameEncoder
        private var decoder: FrameDecoder

        init(options: WebSocketOptions = WebSocketOptions(), compresses: Bool = false) {
            let deflate = compresses ? DeflateParameters("permessage-deflate") : nil
            machine = WebSocketMachine(peer: "a.test", options: options, deflate: deflate)
            encoder = FrameEncoder(role: .server, deflate: deflate)
            decoder = FrameDecoder(role: .server, deflate: deflate, maxMessageSize: .max)
            perform(machine.start())
        }

        var written: [WebSocketMessage] {
            readByServer.compactMap { if case .message(let message) = $0 { message } else { nil } }
        }

        mutating func perform(_ actions: [WebSocketMachine.Action]) {
            for action in actions {
                #expect(!isDisconnected, "nothing follows the disconnect")
                switch action {
                case .write(let bytes):
                    queued += bytes
                case .deliver(let messages):
                    #expect(ending == nil, "no message follows the end")
                    delivered += messages
                case .endMessages(let result):
                    #expect(ending == nil, "the messages end once")
                    ending = result
                    atEnding = (accepted.count, written.count)
                case .setTimer(let time):
                    timer = time
                case .pingAnswered:
                    break
                case .disconnect:
                    isDisconnected = true
                    timer = nil
                }
            }
        }

        mutating func send(_ message: WebSocketMessage) {
            do {
                perform(try machine.send(message, mayBeAnswer: hasTakenMessage))
                if ending != nil, !hasTakenMessage { hasSentLateUnprompted = true }
                accepted.append(message)
            } catch {
                if case .failure = ending { hasSeenEnding = true }
            }
        }

        mutating func serverSends(_ event: WebSocketEvent) throws {
            if case .message(let message) = event { sentByServer.append(message) }
            incoming += try encoder.encode(event)
        }

        mutating func write(upTo count: Int = .max) throws {
            guard !isDisconnected else { return }
            let bytes = queued.prefix(count)
            queued = queued.dropFirst(bytes.count)
            var offset = 0
            while let event = try bytes.withUnsafeBytes({ try decoder.decode($0, offset: &offset) }) {
                if case .close = readByServer.last { Issue.record("a frame follows the close") }
                readByServer.append(event)
            }
            machine.didWrite(backlog: queued.count)
        }

        mutating func read(upTo count: Int = .max) {
            let bytes = incoming.prefix(count)
            incoming = incoming.dropFirst(bytes.count)
            var offset = 0
            while offset < bytes.count {
                let actions = bytes.withUnsafeBytes { machine.receive($0, offset: &offset, at: now) }
                perform(actions)
            }
        }

        mutating func fireTimer() {
            now = max(now, timer.moveOut() ?? now)
            perform(machine.timerFired(at: now))
        }

        mutating func close() { perform(machine.close(CloseFrame(), at: now)) }

        mutating func step(_ random: inout SeededRandom) throws {
            let message = WebSocketMessage.text(
                String(repeating: "\(random.number(0...999))", count: random.pick([0, 1, 700])))
            switch random.number(0...99) {
            case 0..<20: send(message)
            case 20..<45: try write(upTo: random.pick([1, 9, 500, .max]))
            case 45..<60: try serverSends(.message(message))
            case 60..<80: read(upTo: random.pick([1, 9, 500, .max]))
            case 80..<84: try serverSends(random.pick([.ping(Data([1])), .pong(Data())]))
            case 84..<87: try serverSends(.close(CloseFrame(code: random.pick([1000, 1000, nil, 4000]))))
            case 87: incoming += [0x83, 0]
            case 88: perform(machine.connectionEnded(with: random.pick([nil, HTTPError.connectionLost("Reset.")])))
            case 89..<91: close()
            case 91..<93: fireTimer()
            // A timer that has been replaced may still fire.
            case 93: perform(machine.timerFired(at: now))
            case 94: machine.setReadingPaused(random.pick([true, false]))
            case 95..<97: hasTakenMessage = !delivered.isEmpty
            default:
                guard ending != nil else { return }
                hasSeenEnding = true
                perform(machine.appReachedEnd(at: now))
            }
        }
    }

    @Test func randomEventsKeepTheInvariants() throws {
        var cleanEnds = 0
        var failedEnds = 0
        for seed in 0..<600 {
            var random = SeededRandom(seed: seed)
            var world = World(compresses: seed % 3 == 0)
            for _ in 0..<random.number(0...80) { try world.step(&random) }
            if random.pick([true, false]) {
                try world.write()
                try world.serverSends(.close(CloseFrame()))
                world.read()
            }

            // Whatever the server does, a close is over within its timeout.
            let closedAt = world.now
            world.close()
            for _ in 0..<10 where !world.isDisconnected {
                try #require(world.timer != nil, "seed \(seed): nothing would wake the machine")
                world.fireTimer()
            }
            #expect(world.isDisconnected && world.ending != nil && world.now <= closedAt + .seconds(5), "seed \(seed)")

            // Messages pass in order, each once.
            #expect(world.sentByServer.starts(with: world.delivered), "seed \(seed)")
            #expect(world.accepted.starts(with: world.written), "seed \(seed)")

            // Success means that the server closed normally, and all before that had been written by then.
            let isNormal = (try? world.ending?.get()) != nil
            guard !world.accepted.isEmpty, isNormal || !world.hasSeenEnding else {
                #expect(world.machine.deliveryFailure == nil, "seed \(seed)")
                continue
            }
            let atEnding = try #require(world.atEnding)
            let hasOnlyAnswered = world.hasSeenEnding && !world.hasSentLateUnprompted && world.written == world.accepted
            let isComplete =
                atEnding.written == atEnding.accepted && (world.accepted.count == atEnding.accepted || hasOnlyAnswered)
            #expect((world.machine.deliveryFailure == nil) == (isNormal && isComplete), "seed \(seed)")
            if world.machine.deliveryFailure == nil { cleanEnds += 1 } else { failedEnds += 1 }
        }
        #expect(cleanEnds > 50 && failedEnds > 50)
    }

    @Test func theErrorCountsTheMessagesThatWereStillQueued() throws {
        var world = World()
        for _ in 0..<5 { world.send(.text("1234")) }
        // Each frame has ten bytes.
        try world.write(upTo: 29)
        try world.serverSends(.message(.text("hello")))
        try world.serverSends(.close(CloseFrame()))
        world.read()
        world.perform(world.machine.appReachedEnd(at: .zero))
        try world.write()
        #expect(world.machine.deliveryFailure?.text.includes("with 3 messages unsent") == true)
    }

    @Test func aSendThatThrewIsNotCountedAgain() {
        var world = World()
        world.send(.text("1234"))
        world.send(.text("5678"))
        world.machine.abandonMessage(endingAt: world.machine.sends.bytesQueued)
        #expect(world.machine.unsentCount == 1)
    }

    @Test func aPingBehindAShrinkingBacklogIsNoTimeout() throws {
        var world = World()
        world.send(.binary(Data(count: 1000)))
        for _ in 0..<9 {
            world.fireTimer()
            try world.write(upTo: 100)
        }
        #expect(world.ending == nil)
        for _ in 0..<2 { world.fireTimer() }
        #expect(world.isDisconnected && world.machine.refuseSend()?.transport?.cause == .pingTimeout)
    }

    @Test func aFloodOfPingsBehindAFullSocketIsBounded() throws {
        var world = World()
        world.send(.binary(Data(count: 1 << 20)))
        for _ in 0..<10_000 { try world.serverSends(.ping(Data())) }
        world.read()
        #expect(world.queued.count < (1 << 20) + 5000 * 6)
    }

    @Test func oneCallDecodesABoundedAmount() throws {
        var world = World(compresses: true)
        for _ in 0..<8 { try world.serverSends(.message(.binary(Data(count: 600_000)))) }
        var offset = 0
        let bytes = world.incoming
        let actions = bytes.withUnsafeBytes { world.machine.receive($0, offset: &offset, at: .zero) }
        world.perform(actions)
        #expect(world.delivered.count == 2 && offset < bytes.count)
    }
}
