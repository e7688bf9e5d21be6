/// A named base URL with its common headers, such as "production" or "sandbox".
public struct APIEnvironment: Sendable {
    /// A key that is missing, or whose value cannot be used.
    public struct Failure: RunnelError {
        /// The key, or its path in a dictionary.
        public let key: String
        fileprivate var problem: String = "is missing"

        /// A sentence that names the key.
        public var description: String { "The setting \(key) \(problem)." }
    }

    /// The name.
    public var name: String
    /// The URL that paths are joined to.
    public var baseURL: URL
    /// Headers for every request.
    public var headers: Headers

    /// Makes an environment.
    public init(name: String, baseURL: URL, headers: Headers = [:]) {
        self.name = name
        self.baseURL = baseURL
        self.headers = headers
    }

    /// Reads `BaseURL` and the optional `Headers` under `Environments`, then `name`, in an Info.plist's dictionary.
    public init(named name: String, in dictionary: [String: Any]) throws {
        let path = "Environments.\(name)"
        guard let all = dictionary["Environments"] as? [String: Any] else { throw Failure(key: "Environments") }
        guard let entry = all[name] as? [String: Any] else {
            throw Failure(
                key: path, problem: "is missing; the environments are: \(all.keys.sorted().joined(separator: ", "))")
        }
        guard let fields = entry["Headers", default: [String: String]()] as? [String: String] else {
            throw Failure(key: "\(path).Headers", problem: "is not a dictionary of strings")
        }
        try self.init(name: name, url: entry["BaseURL"] as? String, key: "\(path).BaseURL", fields: fields)
    }

    /// Reads `PREFIX_NAME_BASE_URL`, and each `PREFIX_NAME_HEADER_X_API_KEY` as a header such as `X-API-KEY`.
    public init(named name: String, prefix: String, variables: [String: String] = ProcessInfo.processInfo.environment)
        throws
    {
        let start = "\(prefix)_\(name)_".uppercased().pieces(between: "-").joined(separator: "_")
        var fields: [String: String] = [:]
        for (key, value) in variables where key.hasPrefix(start + "HEADER_") {
            fields[String(key.dropFirst((start + "HEADER_").count)).pieces(between: "_").joined(separator: "-")] = value
        }
        try self.init(name: name, url: variables[start + "BASE_URL"], key: start + "BASE_URL", fields: fields)
    }

    private init(name: String, url: String?, key: String, fields: [String: String]) throws {
        // A value from a file with CRLF endings keeps its CR.
        func clean(_ text: String) -> String { String(text.unicodeScalars.filter { $0 != "\r" }).trimmed }
        guard let text = url.map(clean), !text.isEmpty else { throw Failure(key: key) }
        guard (try? Target(text).validate()) != nil, let baseURL = URL(string: text) else {
            throw Failure(key: key, problem: "is not an http or https URL")
        }
        self.init(name: name, baseURL: baseURL)
        for (name, value) in fields.sorted(by: <) { headers.append(HeaderName(name), clean(value)) }
        try headers.validate()
    }
}
