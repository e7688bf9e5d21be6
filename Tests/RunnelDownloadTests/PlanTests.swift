import RunnelCore
import Testing

@testable import RunnelDownload

/// The plan alone, as a table of facts.
struct PlanTests {
    private typealias Question = DownloadFacts.Question

    private enum Fact {
        case overwrites, continues, checksum
        /// The existing file's size, and its age relative to the server's date.
        case file(Int64, age: Double)
        case aria2
        case partial(DownloadFacts.Partial)
        case offeredHash, noDate, freshDate, noSize, decoded
        /// Every question that is not listed gets the answer no.
        case yes(Question)
    }

    private static let date = Date(timeIntervalSince1970: 1_600_000_000)
    private static let callers = Checksum.sha256(String(repeating: "a", count: 64))
    private static let servers = Checksum.sha256(String(repeating: "b", count: 64))

    /// Answers each question as the probe would. The server's file has 100 bytes.
    private func decide(_ given: [Fact]) -> (plan: DownloadPlan, asked: [Question], version: FileVersion) {
        var facts = DownloadFacts()
        var remote = DownloadFacts.Remote(
            version: FileVersion(size: 100, lastModified: HTTPDate.format(Self.date), hasSettledDate: true))
        var affirmed: [Question] = []
        for fact in given {
            switch fact {
            case .overwrites: facts.overwrites = true
            case .continues: facts.continues = true
            case .checksum: facts.checksum = Self.callers
            case .file(let size, let age): facts.existing = .init(size: size, modified: Self.date + age)
            case .aria2: facts.existing?.isAria2s = true
            case .partial(let partial): facts.partial = partial
            case .offeredHash: remote.version.digest = Self.servers.description
            case .noDate: remote.version.lastModified = nil
            case .freshDate: remote.version.hasSettledDate = false
            case .noSize: remote.version.size = nil
            case .decoded: remote.form = .decoded
            case .yes(let question): affirmed.append(question)
            }
        }
        var asked: [Question] = []
        while true {
            do {
                return (try DownloadPlan(facts), asked, remote.version)
            } catch {
                #expect(!asked.contains(error), "Nothing is asked twice.")
                guard !asked.contains(error) else { return (.fetch, asked, remote.version) }
                asked.append(error)
                if error == .reply { remote.isConfirmed = true }
                if error == .remote || error == .reply { facts.remote = remote }
                facts.answers[error] = affirmed.contains(error)
            }
        }
    }

    private func expect(
        _ facts: [Fact], _ plan: DownloadPlan, asking: [Question], at place: SourceLocation = #_sourceLocation
    ) {
        let result = decide(facts)
        #expect(result.plan == plan && result.asked == asking, sourceLocation: place)
    }

    private func expectTakingUp(_ facts: [Fact], inFull: Bool, at place: SourceLocation = #_sourceLocation) {
        let result = decide(facts + [.continues, .yes(.start(inFull: inFull))])
        #expect(
            result.plan == .takeUp(result.version) && result.asked.last == .start(inFull: inFull), sourceLocation: place
        )
    }

    @Test func withoutAFileOfTheName() {
        expect([], .fetch, asking: [])
        expect([.checksum, .continues], .fetch, asking: [])
        expect([.partial(.own(supersedesExisting: false))], .resume, asking: [])
        expect([.partial(.foreign)], .refuse(.foreignPartial), asking: [.foreignPartial])
        expect([.partial(.foreign), .yes(.foreignPartial)], .fetch, asking: [.foreignPartial])
        expect([.partial(.foreign), .overwrites], .fetch, asking: [])
    }

    @Test func aHashDecides() {
        let (callers, servers) = (Question.hash(Self.callers), Question.hash(Self.servers))
        expect([.file(7, age: 9), .checksum, .yes(callers)], .keep(dating: nil), asking: [callers])
        expect([.file(100, age: 0), .checksum], .refuse(.differentFile), asking: [callers, .reply])
        expect([.file(100, age: 0), .checksum, .overwrites], .replace, asking: [callers, .reply])
        expect([.file(100, age: 9), .offeredHash, .yes(servers)], .keep(dating: nil), asking: [.remote, servers])
        expect([.file(100, age: 0), .offeredHash], .refuse(.differentFile), asking: [.remote, servers, .reply])
        expect([.file(99, age: 0), .offeredHash], .refuse(.differentFile), asking: [.remote, .reply])
    }

    @Test func thenTheSizeAndTheDateOrElseTheBytes() {
        expect([.file(100, age: 0)], .keep(dating: nil), asking: [.remote])
        expect([.file(100, age: 0), .freshDate], .keep(dating: nil), asking: [.remote])
        expect([.file(100, age: 0), .freshDate, .overwrites], .replaceUnlessEqual, asking: [.remote, .reply])
        expect([.file(99, age: 0)], .refuse(.differentFile), asking: [.remote, .reply])
        expect([.file(99, age: 0), .overwrites], .replace, asking: [.remote, .reply])
        expect(
            [.file(99, age: 0), .overwrites, .partial(.own(supersedesExisting: false))], .replace, asking: [.remote])
        expect([.file(100, age: 9), .yes(.bytes)], .keep(dating: Self.date), asking: [.remote, .reply, .bytes])
        expect([.file(100, age: -9)], .refuse(.differentFile), asking: [.remote, .reply, .bytes])
        expect([.file(100, age: 9), .overwrites], .replaceUnlessEqual, asking: [.remote, .reply])
        expect([.file(100, age: 0), .noDate, .yes(.bytes)], .keep(dating: nil), asking: [.remote, .reply, .bytes])
        expect([.file(100, age: 0), .noSize], .refuse(.differentFile), asking: [.remote, .reply, .bytes])
    }

    @Test func aDecodedFileHasAnotherSizeAndHash() {
        expect(
            [.file(500, age: 0), .decoded, .offeredHash, .yes(.gzipTrailer)], .keep(dating: nil),
            asking: [.remote, .gzipTrailer])
        expect(
            [.file(100, age: 0), .decoded], .refuse(.differentFile), asking: [.remote, .gzipTrailer, .reply, .bytes])
        expect(
            [.file(500, age: 9), .decoded, .yes(.bytes)], .keep(dating: Self.date), asking: [.remote, .reply, .bytes])
    }

    @Test func aPartialFileIsTakenUpOnEvidence() {
        expectTakingUp([.file(50, age: 9)], inFull: false)
        expectTakingUp([.file(50, age: 0)], inFull: false)
        expectTakingUp([.file(50, age: 0.5)], inFull: true)
        expectTakingUp([.file(50, age: -9), .checksum], inFull: true)
        expectTakingUp([.file(50, age: 9), .noDate], inFull: true)
        expectTakingUp([.file(50, age: 9), .noDate, .offeredHash], inFull: false)
        expect(
            [.file(50, age: 9), .continues], .refuse(.differentFile), asking: [.remote, .start(inFull: false), .reply])
        expect(
            [.file(50, age: -9), .continues, .overwrites], .replace, asking: [.remote, .start(inFull: true), .reply])
        expect([.file(100, age: 9), .continues], .refuse(.differentFile), asking: [.remote, .reply, .bytes])
        expect([.file(101, age: 9), .continues], .refuse(.differentFile), asking: [.remote, .reply])
        expect([.file(0, age: 9), .continues], .replace, asking: [.remote])
        expect([.file(50, age: 9), .continues, .aria2], .refuse(.aria2File), asking: [.remote])
        expect(
            [.file(50, age: 9), .continues, .partial(.foreign)], .refuse(.differentFile), asking: [.remote, .reply])
        expect([.file(50, age: 9), .continues, .partial(.own(supersedesExisting: true))], .resume, asking: [.remote])
    }
}
