import RunnelCore

/// Where an AWS service is, and who asks it.
public struct AWSSettings: Sendable {
    /// Without them, requests are not signed.
    public var credentials: AWSCredentials?
    /// A region, such as `eu-west-3`.
    public var region: String
    /// The URL of another service that has S3's API.
    public var endpoint: String?

    /// Makes settings.
    public init(credentials: AWSCredentials? = nil, region: String = "us-east-1", endpoint: String? = nil) {
        self.credentials = credentials
        self.region = region
        self.endpoint = endpoint
    }

    /// Reads the variables and the shared files that AWS's own tools use. It never asks for instance metadata.
    ///
    /// - Throws: If only one of the two keys is given, or if `AWS_PROFILE` names a profile without keys.
    public init(environment: [String: String]) throws {
        let variables = environment.filter { !$0.value.isEmpty }
        let name = variables["AWS_PROFILE"] ?? "default"
        func section(_ title: String, of file: String, else variable: String) throws -> [String: String] {
            let path = variables[variable] ?? variables["HOME"].map { "\($0)/.aws/\(file)" }
            return try path.map { try Self.section(title, inFileAt: $0) } ?? [:]
        }
        let profile = try section(name, of: "credentials", else: "AWS_SHARED_CREDENTIALS_FILE")
            .merging(section(name == "default" ? name : "profile \(name)", of: "config", else: "AWS_CONFIG_FILE")) {
                first, _ in first
            }
        self.init(
            endpoint: variables["AWS_ENDPOINT_URL_S3"] ?? variables["AWS_ENDPOINT_URL"] ?? profile["endpoint_url"])
        region = variables["AWS_REGION"] ?? variables["AWS_DEFAULT_REGION"] ?? profile["region"] ?? region

        let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
        let isInVariables = variables[keys[0]] ?? variables[keys[1]] != nil
        let values = keys.map { isInVariables ? variables[$0] : profile[$0.asciiLowercased] }
        if let keyID = values[0], let secret = values[1] {
            credentials = AWSCredentials(keyID: keyID, secret: secret, sessionToken: values[2])
        } else if isInVariables {
            throw HTTPError.invalidRequest("Only one of \(keys[0]) and \(keys[1]) is set.")
        } else if variables["AWS_PROFILE"] != nil {
            throw HTTPError.invalidRequest(
                "The profile \"\(String(excerptOf: name.utf8))\" of AWS_PROFILE has no keys in the shared credentials file; "
                    + "for a role or single sign-on, aws configure export-credentials --format env prints some.")
        }
    }

    /// The settings under one heading of an INI file, which may be missing.
    private static func section(_ title: String, inFileAt path: String) throws -> [String: String] {
        guard FileStatus(path: path) != nil else { return [:] }
        var settings: [String: String] = [:]
        var isWanted = false
        for entry in try TextEntries(TextFile.contents(of: File(path, .read)), name: path) {
            if entry.text.hasPrefix("[") {
                isWanted = String(entry.text.dropFirst()).cut(at: "]").before.trimmed == title
            } else if isWanted, case (let name, let value?) = entry.text.cut(at: "="), !value.trimmed.isEmpty {
                settings[name.trimmed.asciiLowercased] = value.trimmed
            }
        }
        return settings
    }
}
