import RunnelCore

/// Where one download goes, which may depend on its reply.
struct FileNaming: Sendable {
    /// Kinds of file that people download, and that are never web pages.
    private static let extensionsThatAreNotHTML: Set<Substring> = Set(
        """
        7z br bz2 cab gz lz lz4 lzma rar tar tbz tbz2 tgz txz xz z zip zst \
        apk appimage crate deb dll dmg egg exe gem img iso jar msi nupkg ova pkg qcow2 rpm snap so vdi vhd vhdx vmdk war wasm whl \
        bin ckpt ggml gguf h5 hdf5 mlmodel model msgpack npy npz onnx pb pickle pkl pt pth safetensors tflite \
        arrow avro csv dat db feather geojson json jsonl mat nc ndjson orc parquet pbf sql sqlite tfrecord toml tsv txt xml yaml yml \
        bam bed cram fa fasta fastq fits vcf \
        doc docx epub odp ods odt pdf ppt pptx xls xlsx \
        avi avif bmp flac gif heic jpeg jpg m4a mkv mov mp3 mp4 ogg opus png svg tif tiff wav webm webp \
        asc md5 sh sha1 sha256 sha512 sig torrent
        """.split(separator: " "))

    let destination: DownloadDestination
    /// The path, as far as it can be known without a reply.
    let guess: String
    /// The name in the URL that was asked for, if it has one.
    let urlName: String?

    private let target: Target
    /// The file's path within a tree, by which a checksum list knows it.
    private let listedPath: String?
    private let trustsServerNames: Bool

    /// `target` is the item's, after any base URL has been applied.
    init(_ item: DownloadItem, at target: Target, trustsServerNames: Bool = false) {
        destination = item.destination
        listedPath = item.listedPath
        self.target = target
        self.trustsServerNames = trustsServerNames
        urlName = FileName.fromURL(target)
        switch destination {
        case .file(let path): guess = path
        case .folder(let folder): guess = (urlName ?? FileName.fallback).inFolder(folder)
        }
    }

    var dependsOnReply: Bool { if case .folder = destination { true } else { false } }

    var startingProgress: TransferProgress {
        var progress = TransferProgress(phase: .starting, completed: 0, total: nil)
        progress.path = guess
        return progress
    }

    /// In a folder, the name is that in `Content-Disposition`, or else in the URL asked for, or else in the one that answered.
    func path(given head: ResponseHead) -> String {
        guard case .folder(let folder) = destination else { return guess }
        if let name = FileName.fromHeader(of: head) { return name.inFolder(folder) }
        guard trustsServerNames || urlName == nil else { return guess }
        return FileName.fromURL(head.target)?.inFolder(folder) ?? guess
    }

    /// Whether the file's name, or that in its URL, says that it is no web page. A caller's own `.html` overrules the URL.
    func rulesOutHTML(given head: ResponseHead) -> Bool {
        let path = path(given: head)
        if !dependsOnReply, Self.fileExtension(of: path).hasPrefix("htm") { return false }
        return [path, urlName ?? ""].contains {
            Self.extensionsThatAreNotHTML.contains(Self.fileExtension(of: $0)[...])
        }
    }

    /// The checksum that `options` give for the file at `path`. Throws if they have a list, and that lacks the file.
    func checksum(for path: String, in options: DownloadOptions) throws -> Checksum? {
        guard options.checksum == nil, let list = options.checksumList else { return options.checksum }
        let urlPath = String(utf8OrLatin1: PercentEncoding.decode(target.path))
        var key = listedPath ?? path
        // A list may have both `config.json` and `onnx/config.json`. Only the URL tells which has lost its folder here.
        if listedPath == nil, let ending = list.listedEnding(of: urlPath),
            ending.hasSuffix("/" + (list.listedEnding(of: path) ?? path.lastComponent))
        {
            key = urlPath
        }
        let found = list[key] ?? list[urlPath] ?? urlName.flatMap { list[$0] }
        guard let found else { throw ChecksumError(path: path, expected: nil, actual: nil) }
        return found
    }

    private static func fileExtension(of path: String) -> String {
        path.lastComponent.pieces(between: ".").dropFirst().last?.lowercased() ?? ""
    }
}
