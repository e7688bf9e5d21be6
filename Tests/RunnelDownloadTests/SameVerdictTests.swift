import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Seeded situations, in which two ways to the same verdict must agree.
struct SameVerdictTests {
    /// A server, a folder and some options. One seed gives the same situation at any size.
    private struct Situation {
        let scratch: Scratch
        let server: LoopbackServer
        let item: DownloadItem
        /// The bytes that a success must leave.
        let content: Data
        var options = DownloadOptions(retry: .quick(0))

        init(seed: Int, size: Int, startsEmpty: Bool) async throws {
            var random = SeededRandom(seed: seed)
            let scratch = try Scratch()
            let isPage = random.number(0...9) == 0
            let content = Data(isPage ? "<p>" : "abc") + Data.noise(size)
            let coding = random.pick(["", "", "", "", "gzip", "gzip", "br"])
            let body = coding == "gzip" ? try content.compressed() : content
            var headers: Headers = [.contentEncoding: coding, .contentType: isPage ? "text/html" : "text/plain"]
            if random.number(0...2) == 0 {
                headers["X-Checksum-Sha256"] = try (random.number(0...3) > 0 || !startsEmpty ? body : Data()).checksum
                    .hex
            }
            let isNamed = random.number(0...2) == 0
            if isNamed { headers[.contentDisposition] = "inline; filename=f" }
            let date = random.pick([
                nil, Date(timeIntervalSince1970: 1_600_000_000), Date(timeIntervalSince1970: 1_600_000_000),
            ])
            let (status, answersHead, eTag) = (
                random.pick([200, 200, 200, 200, 200, 200, 404, 204]), random.number(0...2) > 0,
                random.pick(["\"v1\"", nil])
            )
            let earlier = Locked<String?>(nil)
            server = try LoopbackServer { [headers] request in
                if let eTag = earlier.current {
                    return Reply.file(body, for: request, eTag: eTag, headers: headers).cut(after: size / 2)
                }
                guard status == 200, answersHead || request.method != .head else {
                    return .text(status: HTTPStatus(integerLiteral: status == 200 ? 403 : status))
                }
                return .file(body, for: request, eTag: eTag, lastModified: date, headers: headers)
            }
            let target = (isNamed ? "/get" : "/f") + random.pick(["", "?signed"])
            let checksum = try random.pick([nil, nil, content, startsEmpty ? Data() : content])?.checksum
            item = DownloadItem(target, to: random.pick([scratch.root + "/", scratch["f"]]), checksum: checksum)
            self.scratch = scratch
            self.content = content
            options.overwrites = random.number(0...2) == 0
            options.resumesByOverlap = random.number(0...2) == 0
            guard !startsEmpty else { return }

            switch random.number(0...5) {
            case 0, 1:
                earlier.replace(with: random.pick(["\"v1\"", "\"v0\""]))
                _ = try? await server.client().download(item, options: options)
                earlier.replace(with: nil)
            case 2: try scratch.write("f.part", random.pick([body.prefix(100), Data("a browser's")]))
            default: break
            }
            guard
                let mine = random.pick([
                    nil, nil, content, content, content.prefix(size / 2), Data("x") + content.dropFirst(), Data(),
                ])
            else { return }
            // Only a hash could tell other bytes of the server's own size and date.
            let times =
                [1_500_000_000, 1_700_000_000.5]
                + (mine.count < content.count || mine == content ? [1_600_000_000] : [])
            try File(scratch.write("f", mine), .read).setModified(Date(timeIntervalSince1970: random.pick(times)))
        }

        var snapshot: [String] { scratch.files.map { "\($0) \(FileStatus(path: scratch[$0]).map { "\($0)" } ?? "")" } }

        /// The kind of the failure, or else whether the file was current.
        static func verdict(_ result: Result<DownloadedFile, any Error>) -> String {
            switch result {
            case .success(let file): "\(file.path.lastComponent), current: \(file.wasCurrent)"
            case .failure(let error): verdict(error)
            }
        }

        static func verdict(_ error: any Error) -> String {
            "\(type(of: error)) \(error.kind?.description ?? "") \(error.server?.status.code ?? 0) \(error.file?.kind == .exists)"
        }
    }

    @Test(arguments: 0..<200)
    func aDryRunPredictsTheRealOne(seed: Int) async throws {
        let situation = try await Situation(seed: seed, size: 150_000, startsEmpty: false)
        let client = situation.server.client()
        let before = situation.snapshot
        let prediction = Locked<Result<DownloadPreview, any Error>?>(nil)
        try await client.preview([situation.item], jobs: 1, options: situation.options) { prediction.replace(with: $1) }
        #expect(situation.snapshot == before)

        let phases = Locked<[TransferProgress.Phase]>([])
        let hadFile = (try? situation.scratch.data("f"))?.isEmpty == false
        var file: DownloadedFile?
        let error = await thrown {
            file = try await client.download(situation.item, options: situation.options) { report in
                phases.withLock { $0.append(report.phase) }
            }
        }
        if file != nil { #expect(try situation.scratch.data("f") == situation.content) }
        switch try #require(prediction.current) {
        case .failure(let predicted):
            #expect(error.map(Situation.verdict) == Situation.verdict(predicted))
        case .success(let preview):
            #expect(
                error == nil
                    || (preview.state == .different && error?.file?.kind == .exists && !situation.options.overwrites))
            guard let file else { return }
            let hasResumed = phases.current.contains(.resuming) && !phases.current.contains(.startingOver)
            #expect(file.path == preview.path && file.wasCurrent == (preview.state == .current))
            #expect(preview.state != .different || situation.options.overwrites)
            if !hadFile, preview.state != .different { #expect(hasResumed == (preview.state == .partial)) }
        }
    }

    @Test(arguments: 0..<100)
    func aSmallFileAndALargeOneGetTheSameVerdict(seed: Int) async throws {
        var verdicts: [String] = []
        for size in [1000, 300_000] {
            let situation = try await Situation(seed: seed, size: size, startsEmpty: true)
            let outcome = try #require(
                await situation.server.client().downloading([situation.item], options: situation.options).all().first)
            if case .success = outcome.result {
                #expect(try situation.scratch.files == ["f"] && situation.scratch.data("f") == situation.content)
            }
            verdicts.append(Situation.verdict(outcome.result))
        }
        #expect(verdicts[0] == verdicts[1])
    }
}
