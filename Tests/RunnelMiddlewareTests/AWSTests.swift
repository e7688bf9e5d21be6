import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelMiddleware

struct AWSTests {
    /// The keys, the requests and the signatures are the worked examples of "Authenticating Requests: Using the
    /// Authorization Header" in Amazon S3's API reference.
    @Test(arguments: [
        (
            Request.get("/test.txt", headers: [.range: "bytes=0-9"]),
            "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"
        ),
        (
            .put(
                "/test$file.text",
                headers: [.date: "Fri, 24 May 2013 00:00:00 GMT", "x-amz-storage-class": "REDUCED_REDUNDANCY"],
                body: .text("Welcome to Amazon S3.")),
            "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"
        ),
        (.get("/?lifecycle"), "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"),
        (.get("/?prefix=J&max-keys=2"), "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"),
    ])
    func amazonsExamples(given: Request, signature: String) throws {
        let keys = AWSCredentials(keyID: "AKIAIOSFODNN7EXAMPLE", secret: "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY")
        var request = given
        request.target = Target("https://examplebucket.s3.amazonaws.com:443" + given.target.text)
        let signed = try SignatureV4(credentials: keys, region: "us-east-1", service: "s3").signing(
            request, at: Date(timeIntervalSince1970: 1_369_353_600))
        let header = try #require(signed.headers[.authorization])
        #expect(
            header.hasPrefix("AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, "))
        #expect(header.hasSuffix("Signature=" + signature))
    }

    @Test func nothingIsSignedForAnotherOrigin() async throws {
        let other = try LoopbackServer(.text("ok"))
        let server = try LoopbackServer(.redirect(to: other.url("/")))
        let keys = AWSCredentials(keyID: "id", secret: "secret", sessionToken: "session")
        var client = server.client()
        client.middleware.append(.awsSignature(keys, region: "eu-west-3"))
        _ = try await client.data(for: .get("/"))
        #expect(server.requests.first?.headers["x-amz-security-token"] == "session")
        #expect(
            other.requests.first?.headers.contains {
                $0.name == .authorization || $0.name.lowercased.hasPrefix("x-amz")
            } == false)
        var dumped = ""
        dump(AWSSettings(credentials: keys), to: &dumped)
        #expect(!dumped.includes("secret") && !dumped.includes("session"))
    }

    @Test func settingsComeFromVariablesAndThenFromFiles() throws {
        let home = try Scratch()
        try File.makeFolder(home[".aws"])
        try home.write(
            ".aws/credentials",
            "\u{FEFF}[default]\r\naws_access_key_id=d\r\naws_secret_access_key=e\r\n\r\n# Work\r\n[ work ]\r\nAWS_ACCESS_KEY_ID = w\r\naws_secret_access_key = x=\r\n"
        )
        try home.write(".aws/config", "[profile work]\nregion = eu-west-3\n[profile role]\nrole_arn = r\n")
        func summary(_ variables: [String: String]) throws -> [String?] {
            let settings = try AWSSettings(environment: variables.merging(["HOME": home.root]) { first, _ in first })
            return [settings.credentials?.keyID, settings.credentials?.secret, settings.region]
        }
        #expect(
            try summary([:]) == ["d", "e", "us-east-1"] && summary(["AWS_PROFILE": "work"]) == ["w", "x=", "eu-west-3"])
        #expect(
            try summary(["AWS_ACCESS_KEY_ID": "v", "AWS_SECRET_ACCESS_KEY": "s", "AWS_REGION": "r"]) == ["v", "s", "r"])
        #expect(try summary(["HOME": home["absent"], "AWS_ACCESS_KEY_ID": ""]) == [nil, nil, "us-east-1"])
        for variables in [["AWS_PROFILE": "role"], ["AWS_ACCESS_KEY_ID": "v"]] {
            #expect(throws: HTTPError.self) { try summary(variables) }
        }
    }
}
