import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelSync

/// What is particular to each source.
struct SourceTests {
    private let copy: Copy

    init() throws { copy = try Copy() }

    // MARK: The Hub

    @Test func theTokenStaysWithTheHubAndIsNamedWhenItIsRefused() async throws {
        let hub = try Remote(.hub, Copy.tree)
        hub.state.withLock { $0.token = "hf_secret" }
        let sync = "unset XDG_CACHE_HOME HF_HOME HF_TOKEN; \(hub.variables) runnel sync \(hub.address)/sub copy"
        let refused = try await copy.shell.run(script: sync)
        #expect(refused.fails(22, saying: "HF_TOKEN") && refused.errors.includes("gated"))
        let result = try await copy.shell.run(
            script: "mkdir -p .cache/huggingface; echo hf_secret >.cache/huggingface/token; \(sync) --exclude 'c*'")
        #expect(result.fails(0, saying: "1 added") && result.output.text == "added\tdeep/d.part\n")
        let whole = try HubSource(hub.address, token: "hf_secret", endpoint: hub.server.url(""))
        #expect(await copy.sync(whole) { $0.overwrites = true }.error == nil)
        #expect(hub.cdn.requests.map { $0.headers[.authorization] } == [nil])
    }

    @Test func aPushMeanwhileMixesNoCommitsAndALinkThatExpiresIsRenewed() async throws {
        let files: [String: Data] = ["large": .noise(600_000), "z": Data("old")]
        let hub = try Remote(.hub, files)
        let spent = Locked<Set<String>>([])
        hub.state.withLock {
            $0.trouble = { path, request, reply in
                guard path == "large" else { return reply }
                return spent.withLock { $0.insert(request.target).inserted }
                    ? reply.fault(.cut, at: .body(after: 250_000)) : .text(status: 403)
            }
        }
        let listing = try await hub.source().list(SyncScope(), by: copy.client)
        hub.files["z"] = Data("new")
        struct Listed: SyncSource {
            let name: String = "listed"
            let listing: SyncListing

            func list(_ scope: SyncScope, by client: Client) -> SyncListing { listing }
        }
        #expect(await copy.sync(Listed(listing: listing)) { $0.download.retry = .quick(2) }.error == nil)
        #expect(copy.files == files && spent.current.count == 3)
    }

    @Test(arguments: [
        ("hf://a/b", "models/a/b/revision/main", "hf://a/b/"),
        ("hf://datasets/a/b@v1/x/y/", "datasets/a/b/revision/v1", "hf://datasets/a/b/x/y/"),
        ("hf://a/b@refs/pr/7/x", "models/a/b/revision/refs%2Fpr%2F7", "hf://a/b/x/"),
        ("hf://a/b@fix%2F1", "models/a/b/revision/fix%2F1", "hf://a/b/"),
    ])
    func anAddressNamesARepositoryARevisionAndAFolder(address: String, path: String, name: String) async throws {
        let server = try LoopbackServer(.text(status: 404))
        let source = try HubSource(address, endpoint: server.url("/"))
        #expect(
            await copy.sync(source).error != nil && server.requests.map(\.path) == ["/api/" + path]
                && source.name == name)
    }

    @Test(arguments: ["hf://a", "hf://a/b@", "hf://../b", "hf://a/b?c", "s3://", "s3://a@b/c", "s3://a:1/c"])
    func aBadAddressIsRefused(address: String) {
        #expect(throws: HTTPError.self) {
            address.hasPrefix("hf") ? _ = try HubSource(address) : (_ = try S3Source(address))
        }
    }

    // MARK: S3

    private func bucket(eTag: String, object: @escaping @Sendable (RecordedRequest) -> Reply) throws -> (
        LoopbackServer, S3Source
    ) {
        let contents = "<Contents><Key>k</Key><ETag>\"\(eTag)\"</ETag><Size>6</Size></Contents>"
        let page = "<ListBucketResult><IsTruncated>false</IsTruncated>\(contents)</ListBucketResult>"
        let server = try LoopbackServer { request in
            guard request.headers[.authorization]?.includes("/eu-west-3/") == true else {
                return .text(status: 301, headers: ["x-amz-bucket-region": "eu-west-3"])
            }
            return request.target.includes("?") ? .text(page) : object(request)
        }
        let settings = AWSSettings(credentials: AWSCredentials(keyID: "id", secret: "key"), endpoint: server.url(""))
        return (server, try S3Source("s3://tides", settings: settings))
    }

    @Test(arguments: [("-3", "AES256", true), ("", "aws:kms", true), ("", "AES256", false)])
    func anETagIsAHashOnlyOfAPlainObject(parts: String, encryption: String, succeeds: Bool) async throws {
        let eTag = String(repeating: "a", count: 32) + parts
        let headers: Headers = [
            "x-amz-server-side-encryption": encryption, .contentType: "text/html", .contentEncoding: "gzip",
        ]
        let (server, source) = try bucket(eTag: eTag) {
            .file(Data("<html>"), for: $0, eTag: "\"\(eTag)\"", headers: headers)
        }
        #expect(
            (await copy.sync(source).error == nil) == succeeds && copy.files == (succeeds ? ["k": Data("<html>")] : [:])
        )
        #expect(server.requests.last?.headers["If-Match"] == "\"\(eTag)\"")
    }

    @Test(arguments: [
        Reply.text(status: 412), .text("newer!", headers: [.eTag: "\"b-2\""]),
        .text("too long", headers: [.eTag: "\"a-2\""]),
    ])
    func anObjectThatIsNotTheListedOneFails(reply: Reply) async throws {
        let (server, source) = try bucket(eTag: "a-2") { _ in reply }
        #expect(await copy.sync(source).kind == .failedFiles && copy.files.isEmpty && server.requests.count == 3)
    }

    @Test(arguments: [
        "<ListBucketResult></ListBucketResult>", "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
        "<ListBucketResult><IsTruncated>false</IsTruncated>", "<Error><IsTruncated>false</IsTruncated></Error>",
        "<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>a</Key></Contents></ListBucketResult>",
    ])
    func aPageMustSayThatItIsWhole(xml: String) {
        #expect(throws: HTTPError.self) { try S3Page(Data(xml), from: Target("http://a.test/")) }
    }

    @Test func aBucketWithADotIsInThePath() throws {
        let urls = try ["s3://tides/a", "s3://ti.des"].map {
            try S3Source($0, settings: AWSSettings(region: "eu-west-3")).url
        }
        #expect(urls == ["https://tides.s3.eu-west-3.amazonaws.com/", "https://s3.eu-west-3.amazonaws.com/ti.des/"])
    }

    // MARK: Indexes

    @Test func onlyLinksUnderTheFolderAreFollowed() async throws {
        let links = [
            "?C=N", "/", "/public/x", "./", "#top", "a?b", "mailto:a@b.test", "http://a.test/pub/x", "%2e%2e/x",
            "/pub/a&amp;b", "caf%E9",
        ]
        let page =
            "<HTML><h1>Index of /pub</h1><!-- <a href=x> --><A class='a>b' HREF=plain>"
            + links.map { "<a href=\"\($0)\">" }.joined() + "</HTML>"
        let server = try LoopbackServer {
            $0.path == "/pub" ? .redirect(to: "/pub/") : .text($0.path == "/pub/" ? page : "x")
        }
        #expect(await copy.sync(WebSource(.get(server.url("/pub")))).succeeds("+plain", "+a&b", "+café"))
        #expect(Set(server.requests.map(\.target)) == ["/pub", "/pub/", "/pub/plain", "/pub/a&b", "/pub/caf%E9"])
    }

    @Test(arguments: ["/pub/gone/", "/pub/twice/", "/pub/login/"])
    func aFolderThatIsNotWhatItSeemsIsRefused(path: String) async throws {
        let links = ["/pub/twice/": "<a href=%E9><a href=%C3%A9>", "/pub/login/": "<a href=a.html>"]
        let server = try LoopbackServer { request in
            switch request.path {
            case "/pub/gone/": .redirect(to: "/pub/")
            case "/pub/login/a.html": .redirect(to: "/login")
            case "/login": .text("<html><input type=password>", headers: [.contentType: "text/html"])
            default: .text("<title>Index of /</title>" + (links[request.path] ?? "<a href=README>"))
            }
        }
        #expect(await copy.sync(WebSource(.get(server.url(path)))).kind != nil && copy.files.isEmpty)
    }

    @Test func aWholeFileThatCouldNotGetItsNameIsNotTakenForALaterVersion() async throws {
        let index = try Remote(.index, ["a": Data("old")])
        try copy.write("a", Data("our"))
        #expect(try await copy.sync(index).conflicts == ["a"])
        try File.remove("a".inFolder(copy.root))
        index.files["a"] = Data("new")
        #expect(try await copy.sync(index).succeeds("+a") && copy.files == index.files)
    }

    @Test func credentialsGoWithARelativeFolderAndAnUploadIsRefused() async throws {
        let index = try Remote(.index, ["a": Data("a")])
        #expect(try await copy.shell.run("sync", index.address, "copy", "--bearer", "t").code == 0)
        #expect(index.server.requests.map { $0.headers[.authorization] } == ["Bearer t", "Bearer t"])
        #expect(try await copy.shell.run("sync", index.address, "s3://tides").fails(2, saying: "only downloads"))
        #expect(try await copy.shell.run("sync", index.address, "copy", "-n", "--delete").code == 2)
    }

    @Test func foldersWithoutEndAreRefused() async throws {
        let server = try LoopbackServer(.text("<title>Index of /</title><a href=a/><a href=b/>"))
        #expect(await copy.sync(WebSource(.get(server.url("/")))).error?.text.includes("64") == true)
    }

    @Test(arguments: [
        "<html><title>Index of /</title><a href=a>", "<title>Welcome</title><a href=a>",
        "<title>Sign in</title><a href=../>",
    ])
    func anotherPageIsNoIndex(html: String) { #expect(!IndexPage(Array(html.utf8)).isWholeIndex) }

    @Test func aFileThatGetsAnOlderDateHasChanged() async throws {
        let version = Locked(0)
        let server = try LoopbackServer { request in
            guard request.path != "/" else { return .text("<title>Directory listing for /</title><a href=a>") }
            guard request.method == .get else { return .text(status: 405) }
            let date = Date(timeIntervalSince1970: 1e9 - Double(version.current))
            return .file(Data("\(version.current)"), for: request, eTag: nil, lastModified: date)
        }
        let source = WebSource(.get(server.url("/")))
        #expect(await copy.sync(source).succeeds("+a"))
        #expect(await copy.sync(source).succeeds())
        version.replace(with: 1)
        #expect(await copy.sync(source).succeeds("~a"))
    }

    @Test(arguments: [
        ("*.bin", "a/b.bin", true), ("b.bin", "a/b.bin", false), ("?", "é", true), ("a/", "a/b/c", true),
        ("[a-c]*[!x]", "boy", true),
        ("[a-c]*[!x]", "box", false), ("[]]", "]", true), ("[a", "[a", true), ("[z-a]", "m", false),
        ("*a*a*a*b", "aaaaaaaa", false), ("A", "a", false),
    ])
    func globs(pattern: String, path: String, matches: Bool) { #expect(Glob(pattern).matches(path) == matches) }
}
