import RunnelCore

/// What is known about one file: the caller's wishes, the disk, the server, and how their bytes compare.
struct DownloadFacts: Sendable {
    /// A fact that costs a request or a pass over a file, and so is found only if the plan depends on it.
    enum Question: Error, Hashable, Sendable {
        /// What the server says of its file, by the cheapest way.
        case remote
        /// The same, from the reply that would be the download.
        case reply
        /// Whether the existing file has this hash.
        case hash(Checksum)
        /// Whether the server's gzip data ends with the existing file's CRC-32 and size.
        case gzipTrailer
        /// Whether the existing file has the server's bytes.
        case bytes
        /// Whether the server's file starts with the existing one. Without `inFull`, only the end of that is compared.
        case start(inFull: Bool)
        /// Whether the server's file starts as another program's `NAME.part` does.
        case foreignPartial
    }

    /// The regular file that has the name.
    struct Existing: Equatable, Sendable {
        var size: Int64
        var modified: Date
        /// Whether `NAME.aria2` is beside it, so that it may have holes.
        var isAria2s: Bool = false
    }

    /// What `NAME.part` is, if it has any bytes.
    enum Partial: Equatable, Sendable {
        /// It has a journal. `supersedesExisting` if it was begun to finish the file that has the name.
        case own(supersedesExisting: Bool)
        case foreign
    }

    struct Remote: Equatable, Sendable {
        var version: FileVersion
        /// The form in which it would be saved without a checksum.
        var form: FileForm = .asSent
        /// Whether the reply that would be the download has said so. A HEAD may say something else.
        var isConfirmed: Bool = false
    }

    var checksum: Checksum?
    var overwrites: Bool = false
    /// Whether a partial file of another program may be finished.
    var continues: Bool = false
    var existing: Existing?
    var partial: Partial?
    var remote: Remote?
    var answers: [Question: Bool] = [:]

    func answer(to question: Question) throws(Question) -> Bool {
        guard let answer = answers[question] else { throw question }
        return answer
    }
}
