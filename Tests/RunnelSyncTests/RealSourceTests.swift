import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Servers and a client that are not ours.
struct RealSourceTests {
    private static let oddNames: [String] = ["a+b & <c>=d;e", "100%25", "é 東/x y", "q?#'\"", "a:b", "~!$(),@[]"]

    private let copy: Copy

    init() throws { copy = try Copy() }

    private var oddFiles: [String: Data] { Dictionary(Self.oddNames.map { ($0, Data($0)) }) { $1 } }

    private func checkCopy(of files: [String: Data], from source: any SyncSource) async {
        let outcome = await copy.sync(source) { $0.jobs = 8 }
        #expect(outcome.error == nil && outcome.changes.count == files.count, "\(outcome.failures.prefix(3))")
        let isEqual = copy.files == files
        #expect(isEqual)
        #expect(await copy.sync(source) { $0.verifies = true }.succeeds())
    }

    private func publish(in folder: String) throws {
        for (path, data) in oddFiles {
            try File.makeFolder(File.folder(of: path.inFolder(folder)))
            try File(path.inFolder(folder), .replace).write(data)
        }
    }

    @Test(.enabled(if: Installed.has("minio"), "MinIO is not installed"))
    func minIO() async throws {
        let scratch = try Scratch()
        let (child, ports): (Child, [Int]) = try await startServer(
            ports: 1, isReady: { (try? scratch.text("log"))?.includes("API:") == true }
        ) {
            let variables = [
                "MINIO_ROOT_USER": "rower", "MINIO_ROOT_PASSWORD": "oar/and+sail", "MINIO_BROWSER": "off",
                "MINIO_UPDATE": "off", "HOME": scratch.root,
            ]
            return try Child(
                script: "exec minio server --address 127.0.0.1:\($0[0]) data >log 2>&1", in: scratch.root,
                environment: variables)
        }
        var settings = AWSSettings(
            credentials: AWSCredentials(keyID: "rower", secret: "oar/and+sail"),
            endpoint: "http://127.0.0.1:\(ports[0])")
        var owner = Client(
            baseURL: URL(string: "http://127.0.0.1:\(ports[0])"),
            middleware: [.awsSignature(try #require(settings.credentials), region: settings.region)],
            transport: CurlTransport.isolated())
        owner.options.retry = RetryPolicy(limit: 10)
        _ = try await owner.data(for: .put("/tides"))
        var files = oddFiles.merging((0..<1010).map { ("many/\($0)", Data("\($0)")) }) { $1 }
        for (path, data) in files.merging(["marker/": Data()], uniquingKeysWith: { $1 }) {
            _ = try await owner.data(
                for: .put("/tides/2026%20a/" + PercentEncoding.encode(path: path), body: .bytes(data)))
        }

        let parts: [Data] = [.noise(5 << 20), Data("the end")]
        let started = try await owner.data(for: .post("/tides/2026%20a/parts?uploads")).data.text
        let upload =
            "/tides/2026%20a/parts?uploadId="
            + (started.split(separator: "<UploadId>").last?.prefix { $0 != "<" } ?? "")
        var list = ""
        for (number, part) in zip(1..., parts) {
            let head = try await owner.data(for: .put(upload + "&partNumber=\(number)", body: .bytes(part))).head
            list += "<Part><PartNumber>\(number)</PartNumber><ETag>\(head.headers[.eTag] ?? "")</ETag></Part>"
        }
        _ = try await owner.data(
            for: .post(upload, body: .text("<CompleteMultipartUpload>\(list)</CompleteMultipartUpload>")))
        files["parts"] = parts[0] + parts[1]

        await checkCopy(of: files, from: try S3Source("s3://tides/2026 a", settings: settings))
        settings.credentials = AWSCredentials(keyID: "rower", secret: "wrong")
        #expect(
            await copy.sync(try S3Source("s3://tides/2026 a", settings: settings)).error?.text.includes(
                "SignatureDoesNotMatch") == true)
        #expect(!child.hasEnded)
    }

    @Test(.enabled(if: Installed.has("nginx", "openssl"), "nginx and openssl are not both installed"))
    func nginx() async throws {
        let nginx = try await Nginx(settings: "access_log off; autoindex on;")
        try publish(in: nginx.files["pub"])
        await checkCopy(of: oddFiles, from: WebSource(.get(nginx.http + "/pub")))
    }

    @Test(.enabled(if: Installed.has("python3"), "Python is not installed"))
    func python() async throws {
        let scratch = try Scratch()
        try publish(in: scratch["pub"])
        let (child, ports): (Child, [Int]) = try await startServer(
            ports: 1, isReady: { (try? scratch.text("log"))?.includes("Serving") == true }
        ) {
            try Child(
                script: "exec python3 -u -m http.server --bind 127.0.0.1 --directory pub \($0[0]) >log",
                in: scratch.root)
        }
        await checkCopy(of: oddFiles, from: WebSource(.get("http://127.0.0.1:\(ports[0])")))
        #expect(!child.hasEnded)
    }

    @Test(.enabled(if: Installed.hasPythonServers, "RUNNEL_PYTHON is not set"))
    func theHubsOwnCommandAcceptsTheImitation() async throws {
        let hub = try Remote(.hub, Copy.tree)
        // Anything else that it asks for goes to the imitation too.
        let variables =
            "\(hub.variables) https_proxy=\(hub.server.url("")) HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_UPDATE_CHECK=1"
        let result = try await copy.shell.run(
            script: "\(variables) \"${RUNNEL_PYTHON%/*}/hf\" download tides/model --local-dir copy && rm -r copy/.cache"
        )
        #expect(result.code == 0 && copy.files == Copy.tree, "\(result.errors)")
        _ = hub.takeTransfers()
        #expect(try await copy.sync(hub).succeeds() && hub.takeTransfers().isEmpty)
    }
}
