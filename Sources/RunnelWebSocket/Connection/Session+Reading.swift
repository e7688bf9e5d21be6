import RunnelCore

extension Session {
    /// How long the app gets to answer the last messages, and then the server to hang up, as it should first.
    private static let courtesy: Duration = .seconds(1)
    /// Past this many pongs behind a full socket, further pings go unanswered, as RFC 6455 allows for all but the last.
    private static let pongLimit: Int = 4096

    /// Reads until the connection is over, with the keep-alive beside it.
    func run(reading input: ResponseBody) async {
        await withTaskGroup(of: Void.self) { group in
            group.addTask { await self.read(input) }
            if options.pingInterval < .never { group.addTask { await self.keepAlive() } }
            await group.next()
            group.cancelAll()
        }
        state.update { $0.isOver = true }
    }

    func end(with result: Result<Void, any Error>, closeFrame: CloseFrame? = nil) {
        state.update { ($0.end, $0.closeFrame) = ($0.end ?? result, closeFrame) }
    }

    private func read(_ input: ResponseBody) async {
        var chunks: ResponseBody.AsyncIterator = input.makeAsyncIterator()
        let answer: CloseFrame
        do {
            let closeFrame: CloseFrame = try await deliver(from: &chunks)
            end(with: closeFrame.isNormal ? .success(()) : .failure(WebSocketError(closeFrame)), closeFrame: closeFrame)
            answer = CloseFrame(code: closeFrame.code)
        } catch let violation as FrameViolation {
            end(with: .failure(error(for: violation)))
            answer = CloseFrame(code: violation.code)
        } catch {
            return end(with: .failure(error))
        }
        _ = try? await waiting(atMost: Self.courtesy) { $0.isAppDone }
        try? put(.close(answer))
        let rest: ResponseBody = ResponseBody(source: chunks)
        _ = try? await withTimeLimit(options.closeTimeout, on: clock, timeout: { CancellationError() }) { [outlet] in
            try await outlet.drain(to: 0)
        }
        _ = try? await withTimeLimit(Self.courtesy, on: clock, timeout: { CancellationError() }) {
            for try await _ in rest {}
        }
    }

    /// Fills the inbox until the peer's close.
    private func deliver(from chunks: inout ResponseBody.AsyncIterator) async throws -> CloseFrame {
        var pongsBehind: Int = 0
        outlet.offerInput { [self] in takeMessages(from: $0) }
        while var chunk = try await chunks.next() {
            while !chunk.isEmpty {
                try await waitForRoom()
                var used: Int = 0
                let control: WebSocketEvent? = try chunk.withUnsafeBytes {
                    try decode($0, used: &used, takesControl: true)
                }
                chunk = chunk.dropFirst(used)
                if case .close(let closeFrame) = control { return closeFrame }
                guard case .ping(let payload) = control else { continue }
                pongsBehind = outlet.backlog > Self.sendLimit ? pongsBehind + 1 : 0
                if pongsBehind < Self.pongLimit { try? put(.pong(payload)) }
            }
        }
        throw HTTPError.connectionLost("The connection to \(peer) was lost without a close.")
    }

    private func waitForRoom() async throws {
        guard !state.read(\.hasRoom) else { return }
        // Until there is room for many, or each message taken would wake this task.
        try await state.wait { $0.inbox.size < Self.inboxLimit / 2 || $0.isClosing }
        state.update { $0.pulse += 1 }
    }

    /// Runs on the engine's thread, so control frames, faults and much inflating are left to the reader.
    private func takeMessages(from bytes: UnsafeRawBufferPointer) -> Int {
        guard deflate == nil || bytes.count <= 4096, state.read({ $0.hasRoom && $0.end == nil }) else { return 0 }
        var used: Int = 0
        do { _ = try decode(bytes, used: &used, takesControl: false) } catch { return 0 }
        return used
    }

    /// Decodes up to an inbox's worth, or up to a control frame, and hands the messages over in one step.
    private func decode(_ bytes: UnsafeRawBufferPointer, used: inout Int, takesControl: Bool) throws -> WebSocketEvent?
    {
        var messages: [WebSocketMessage] = []
        var size: Int = 0
        defer {
            state.update { state in
                state.pulse += 1
                // Once the app is closing, only a bounded amount is kept for it.
                if !state.isClosing || state.inbox.size < Self.inboxLimit { state.inbox.add(messages, size: size) }
            }
        }
        return try decoder.withLock { decoder in
            while size < Self.inboxLimit,
                let event = try decoder.decode(bytes, offset: &used, takesControl: takesControl)
            {
                guard case .message(let message) = event else { return event }
                size += Inbox.size(of: message)
                messages.append(message)
            }
            return nil
        }
    }

    private func error(for violation: FrameViolation) -> HTTPError {
        guard violation.code != FrameViolation.tooLarge.code else {
            return .tooLarge("A message from \(peer)", limit: options.maxMessageSize, setting: .maxMessageSize)
        }
        return .protocolViolation("\(peer) broke the WebSocket protocol: \(violation.reason).")
    }
}
