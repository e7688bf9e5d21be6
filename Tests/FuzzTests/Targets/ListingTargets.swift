import RunnelCore

@testable import RunnelSync

extension FuzzTarget {
    /// The bytes as an index, as a page of a bucket, as a glob and as a listed path.
    static let listings: FuzzTarget = FuzzTarget(
        "listings",
        seeds: [
            "<html><title>Index of /</title><!-- x --><a class='>' href=\"a&#x26;b&amp;/\"><script></script></html>",
            "<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>a</Key><Size>1</Size></Contents></ListBucketResult>",
            "./a//[!b-c]*?/../.runnel-sync",
        ]
    ) { bytes in
        try require(
            IndexPage(bytes).references.allSatisfy { $0.count <= bytes.count }, "a link is no longer than its page")
        let page = try? S3Page(Data(bytes), from: Target("https://a.test/"))
        try require(page?.objects.allSatisfy { $0.size ?? -1 >= 0 } != false, "each object has a size")
        let text = String(utf8: bytes)
        try require(
            bytes.contains(UInt8(ascii: "[")) || Glob(text).matches(text), "a glob without a set matches itself")
        guard let path = try? LocalTree.checked(text, listedBy: "a") else { return }
        try require(
            !path.text.pieces(between: "/").contains { ["", ".", ".."].contains($0) }, "a path stays in its folder")
    }

    /// The bytes as the record of a copy, and as its log.
    static let records: FuzzTarget = FuzzTarget(
        "records",
        seeds: [
            #"{"version":1,"source":"s","files":[{"path":"a/é","version":"v","size":3,"modified":1.5,"checksum":"crc32:1"}]}"#,
            "\n" + #"{"path":"./b","version":null,"size":0,"modified":-1e9,"checksum":"c","inode":"7"}"#,
        ]
    ) { bytes in
        try await withFile(bytes) { path in
            var record = (try? SyncRecord.load(from: path)) ?? SyncRecord(source: "s")
            try record.apply(logAt: path) { _ in 7 }
            guard !record.items.isEmpty else { return }
            try record.save(to: path)
            try require(SyncRecord.load(from: path)?.items == record.items, "a saved record reads back")
        }
    }
}
