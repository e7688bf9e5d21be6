import RunnelCore

/// Gives the items of one list file, one at a time.
protocol ItemReader: Sendable {
    mutating func next() throws -> DownloadItem?
}

/// The downloads that some URLs, list files and manifests ask for.
///
/// Each part is checked whole when it is added, so a bad line is found before any file is fetched. Only its text is
/// kept, and that is read again as the downloads need it.
///
/// ```swift
/// var list = try DownloadList(folder: "model")
/// try await list.add(manifestAt: .get("https://example.com/model/SHA256SUMS"), by: api)
/// for try await outcome in api.downloading(list) { print(try outcome.result.get().path) }
/// ```
public struct DownloadList: Sequence, Sendable {
    /// Where files come from and go to.
    struct Layout: Sendable {
        var folder: String
        /// What relative URLs are resolved against. Its path ends in a slash.
        var base: Target?
        /// Whether a file goes under its URL's path.
        var keepsPaths: Bool
        var cutFolders: Int

        init(folder: String, base: String?, keepsPaths: Bool, cutFolders: Int) throws {
            self.folder = folder
            self.base = base.map(Target.init)
            self.keepsPaths = keepsPaths
            self.cutFolders = Swift.max(cutFolders, 0)
            try self.base?.validate()
            if self.base?.path.hasSuffix("/") == false { self.base?.path += "/" }
        }

        /// The item for a URL. An error about its path starts with `subject`.
        func item(for target: Target, subject: @autoclosure () -> String) throws -> DownloadItem {
            let request = Request(target)
            guard keepsPaths else { return DownloadItem(request, to: .folder(folder)) }
            let path = try TreePath.of(target, cutFolders: cutFolders, subject: subject())
            var item = DownloadItem(request, to: .file(path.inFolder(folder)))
            item.listedPath = path
            return item
        }
    }

    /// Reads the items again.
    public struct Iterator: IteratorProtocol {
        fileprivate var parts: ArraySlice<Part>
        fileprivate let template: Request?

        /// The next item.
        public mutating func next() -> DownloadItem? {
            while !parts.isEmpty {
                // It has been read to its end once, without an error.
                guard var item = try? parts[parts.startIndex].reader.next() else {
                    parts.removeFirst()
                    continue
                }
                guard var request = template else { return item }
                let url = item.request.target
                let query = request.target.query ?? ""
                request.target = url
                if let home = parts[parts.startIndex].home {
                    request.target = home
                    request.move(to: url, from: home.origin)
                }
                if !query.isEmpty, request.mayCarryCredentials {
                    request.target = request.target.adding(rawQuery: query.utf8)
                }
                // They are the entry's own, and so are bound to its origin.
                if !item.request.headers.isEmpty {
                    request.headers.remove(where: item.request.headers.contains)
                    request.headers.fill(from: item.request.headers)
                }
                item.request = request
                return item
            }
            return nil
        }
    }

    fileprivate struct Part: Sendable {
        var reader: any ItemReader
        /// The URL whose origin alone gets credentials; `nil` if each item's own does.
        let home: Target?
    }

    private struct URLReader: ItemReader {
        var urls: ArraySlice<String>
        let layout: Layout

        mutating func next() throws -> DownloadItem? {
            guard let target = urls.popFirst().map(Target.init) else { return nil }
            try target.validate()
            return try layout.item(for: target, subject: target.description)
        }
    }

    /// The number of items.
    public private(set) var count: Int = 0

    private let layout: Layout
    private var parts: [Part] = []
    private var template: Request?
    private var typedOrigins: [Origin] = []
    /// The first two origins that list files name.
    private var listedOrigins: [Origin] = []

    /// Makes an empty list.
    ///
    /// - Parameters:
    ///   - folder: Where the files go.
    ///   - base: The URL of the folder that relative URLs and a manifest's paths start from.
    ///   - keepsPaths: Whether a file goes under its URL's path, and not only its name.
    ///   - cutFolders: How many folders are left out from the start of such a path.
    public init(folder: String = "", base: String? = nil, keepsPaths: Bool = false, cutFolders: Int = 0) throws {
        layout = try Layout(folder: folder, base: base, keepsPaths: keepsPaths, cutFolders: cutFolders)
    }

    /// Adds absolute URLs.
    public mutating func add(urls: [String]) throws {
        try add(URLReader(urls: urls[...], layout: layout), home: nil)
        typedOrigins += urls.compactMap { Target($0).origin }
    }

    /// Adds a list of URLs, which may be in aria2's format. Returns the names of the options in it that are ignored.
    @discardableResult
    public mutating func add(inputFile data: Data, name: String) throws -> [String] {
        var origins = listedOrigins
        let reader = try add(InputFileReader(data, name: name, layout: layout), home: layout.base) { item in
            if origins.count < 2, let origin = item.request.target.origin, !origins.contains(origin) {
                origins.append(origin)
            }
        }
        listedOrigins = origins
        return reader.ignoredOptions.sorted()
    }

    /// Adds each file of a checksum list, which needs the list's `base`.
    public mutating func add(manifest data: Data, name: String) throws { try add(manifest: data, name: name, url: nil) }

    /// Fetches a checksum list, and adds each of its files. Without a `base`, they are beside it.
    public mutating func add(manifestAt request: Request, by client: some HTTPClient) async throws {
        let (data, answeringURL) = try await client.send(Endpoint(request) { ($0, $1.target) })
        let url = request.target.scheme == nil ? answeringURL : request.target
        try add(manifest: data, name: request.target.description, url: url)
    }

    private mutating func add(manifest data: Data, name: String, url: Target?) throws {
        guard let base = layout.base ?? url?.resolving(Array("./".utf8)) else {
            throw HTTPError.invalidRequest("The manifest \(name) needs a base URL.")
        }
        try add(ManifestReader(data, name: name, base: base, layout: layout), home: nil)
    }

    /// Gives each request the method, headers, body and query of `template`.
    ///
    /// Whoever wrote a list file must not choose where credentials go. So among its URLs only the base's origin gets them.
    ///
    /// - Throws: If there are credentials and no base, and more than one origin could be meant.
    public mutating func apply(_ template: Request, hasCredentials: Bool) throws {
        self.template = template
        guard hasCredentials, layout.base == nil, template.options.trustsAllOrigins != true,
            let first = listedOrigins.first
        else { return }
        guard let second = listedOrigins.dropFirst().first ?? (typedOrigins.contains(first) ? nil : typedOrigins.first)
        else { return }
        throw HTTPError.transport(
            TransportFailure(
                .invalidRequest,
                "The list has both \(first) and \(second), and no credentials or headers were sent to either.",
                cause: .severalOrigins, mayHaveBeenSent: false))
    }

    /// Starts at the first item.
    public func makeIterator() -> Iterator { Iterator(parts: parts[...], template: template) }

    /// Returns the reader as it is at its end.
    @discardableResult
    private mutating func add<Reader: ItemReader>(
        _ reader: Reader, home: Target?, inspect: (DownloadItem) -> Void = { _ in }
    ) throws -> Reader {
        var trial = reader
        while let item = try trial.next() {
            count += 1
            inspect(item)
        }
        parts.append(Part(reader: reader, home: home))
        return trial
    }
}
