import RunnelCore

/// The bytes of a downloader that can only write files. The file loses its name before they are read.
struct TemporaryDownload: ChunkSource {
    private let download: (_ folder: String) async throws -> DownloadedFile
    private var file: File?

    init(download: @escaping (_ folder: String) async throws -> DownloadedFile) { self.download = download }

    mutating func next() async throws -> Data? {
        if file == nil {
            let folder = File.temporaryPath()
            defer { try? FileManager.default.removeItem(atPath: folder) }
            try File.makeFolder(folder)
            file = try File(await download(folder).path, .read)
        }
        let chunk = try file?.read(upTo: 256 << 10)
        return chunk?.isEmpty == false ? chunk : nil
    }
}
