import RunnelCore

/// Stores the bytes of a download. It decides nothing: ``DownloadMachine`` says what it is to hold.
///
/// The calls that are not async may block, so they are made on the download's disk queue.
protocol DownloadSink: Sendable {
    var contents: SinkContents { get }
    /// How far ahead of its reader an ordered sink can hold bytes; `nil` for a sink that takes any at any time.
    var window: Int64? { get }

    /// Drops whatever is held, to hold the bytes of `provenance` from now on.
    func begin(_ provenance: Provenance) throws
    func describe(_ provenance: Provenance) throws
    /// Stores bytes that are not held yet.
    func write(_ bytes: Data, at offset: Int64) throws
    /// Whether `bytes` agree with what is held at `offset`.
    func matches(_ bytes: Data, at offset: Int64) throws -> Bool
    /// Waits until the byte at `position` can be taken. Returns the first position that cannot.
    @discardableResult
    func waitForRoom(at position: Int64) async throws -> Int64
    /// Throws ``ChecksumError`` unless the whole has the checksum that was given, or else that the server offered.
    func verify(willHash: () -> Void) async throws
}

extension Data {
    /// The bytes of `range`, given that this chunk belongs at `offset` in a file.
    func part(_ range: Range<Int64>, at offset: Int64) -> Data {
        dropFirst(Int(range.lowerBound - offset)).prefix(range.count)
    }
}
