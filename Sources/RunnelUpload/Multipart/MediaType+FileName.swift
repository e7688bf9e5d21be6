import RunnelCore

extension MediaType {
    private static let byExtension: [String: String] = [
        "txt": "text/plain", "log": "text/plain", "md": "text/markdown", "csv": "text/csv",
        "tsv": "text/tab-separated-values",
        "html": "text/html", "htm": "text/html", "css": "text/css", "js": "text/javascript", "json": "application/json",
        "jsonl": "application/x-ndjson", "ndjson": "application/x-ndjson", "xml": "application/xml",
        "yaml": "application/yaml",
        "yml": "application/yaml", "pdf": "application/pdf", "wasm": "application/wasm", "zip": "application/zip",
        "gz": "application/gzip", "tgz": "application/gzip", "tar": "application/x-tar", "zst": "application/zstd",
        "png": "image/png", "jpg": "image/jpeg", "jpeg": "image/jpeg", "gif": "image/gif", "webp": "image/webp",
        "avif": "image/avif", "heic": "image/heic", "svg": "image/svg+xml", "tif": "image/tiff", "tiff": "image/tiff",
        "bmp": "image/bmp", "mp3": "audio/mpeg", "m4a": "audio/mp4", "wav": "audio/wav", "flac": "audio/flac",
        "ogg": "audio/ogg",
        "mp4": "video/mp4", "mov": "video/quicktime", "webm": "video/webm",
        "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
        "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    ]

    /// The type that a file's extension suggests, in any letter case; `nil` for one that is not common.
    public init?(fileName: String) {
        guard let text = fileName.pieces(between: ".").dropFirst().last.flatMap({ Self.byExtension[$0.lowercased()] })
        else { return nil }
        self.init(text)
    }
}
