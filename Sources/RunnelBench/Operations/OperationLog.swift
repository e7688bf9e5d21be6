import RunnelCore
import RunnelQuery

/// A file with one line of JSON for each operation.
///
/// ```swift
/// let log = try OperationLog(path: "operations.jsonl")
/// benchmark.onOperation = { log.write($0) }
/// let report = try await benchmark.run(on: client)
/// try log.finish()
/// ```
public final class OperationLog: Sendable {
    private struct State {
        var unwritten: [UInt8] = []
        var failure: (any Error)?
        var hasOldLines: Bool = false
    }

    private static let batchSize: Int = 64 << 10

    private let file: File
    private let state = Locked(State())

    /// Opens or makes the file. It is emptied before the first write, so a run that cannot start leaves it as it was.
    public init(path: String) throws {
        if case .descriptor(let number) = try PathTarget(path) {
            file = File(borrowing: number, name: path)
        } else {
            file = try File(path, .append)
            let isRegular = try file.status().isRegular
            state.withLock { $0.hasOldLines = isRegular }
        }
    }

    /// Adds a line. A write that fails is reported by ``finish()``.
    public func write(_ operation: Benchmark.Operation) {
        let line = Self.line(for: operation)
        state.withLock { state in
            guard state.failure == nil else { return }
            state.unwritten += line.utf8
            if state.unwritten.count >= Self.batchSize { flush(&state) }
        }
    }

    /// Writes the last lines, and throws unless the file has them all.
    public func finish() throws {
        try state.withLock { state in
            flush(&state)
            if let failure = state.failure { throw failure }
        }
    }

    private func flush(_ state: inout State) {
        do {
            if state.hasOldLines { try file.truncate(to: 0) }
            state.hasOldLines = false
            try file.write(state.unwritten)
        } catch {
            state.failure = error
        }
        state.unwritten.removeAll(keepingCapacity: true)
    }

    private static func line(for operation: Benchmark.Operation) -> String {
        func text(_ number: (some LosslessStringConvertible)?) -> String { number?.description ?? "null" }
        var line = #"{"due":\#((operation.due.timeIntervalSince1970 * 1e6).rounded() / 1e6)"#
        line += #","latency_ms":\#(operation.latency.inMilliseconds),"status":\#(text(operation.status?.code))"#
        line += #","error":\#(JSONNode(operation.errorCause).text),"bytes":\#(operation.bytes)"#
        line += #","name":\#(JSONNode(operation.name).text)"#
        if operation.kind == .chat {
            line += #","ttft_ms":\#(text(operation.timeToFirstToken?.inMilliseconds))"#
            line += #","input_tokens":\#(text(operation.inputTokens)),"output_tokens":\#(text(operation.outputTokens))"#
        }
        return line + "}\n"
    }
}
