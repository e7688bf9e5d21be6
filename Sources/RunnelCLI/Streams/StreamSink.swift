import RunnelKit

/// Where printed events go: an output, a saved position, or a position that owns the output file.
struct StreamSink: Sendable {
    private let position: StreamPosition?
    private let output: Output?

    init(_ context: Context, firstEventID: String?) async throws {
        let path: String? = context.arguments.text(.appendedOutput).flatMap { $0 == "-" ? nil : $0 }
        // A device or a pipe cannot be cut back, so it gets each event at least once, as standard output does.
        let file: String? = path.flatMap { FileStatus(path: $0)?.isRegular == false ? nil : $0 }
        position = try context.arguments.text(.state).map {
            try StreamPosition(path: $0, output: file, firstEventID: firstEventID ?? "")
        }
        output = position != nil && file != nil ? nil : try await context.output(path: path, mode: .append)
    }

    var savedEventID: String? { position?.lastEventID }

    /// The position moves only once the bytes before it are out.
    func drain(_ bytes: inout [UInt8], position eventID: String?) throws {
        defer { bytes.removeAll(keepingCapacity: true) }
        try output?.write(bytes)
        guard let position else { return }
        try position.advance(to: eventID ?? position.lastEventID, appending: output == nil ? Data(bytes) : Data())
    }

    func close() throws {
        defer { try? output?.finish() }
        try position?.close()
    }
}
