import RunnelCore

@testable import RunnelDownload
@testable import RunnelMiddleware
@testable import RunnelStreaming
@testable import RunnelUpload

extension FuzzTarget {
    /// The bytes as a `Set-Cookie`, and as a jar's file.
    static let cookies: FuzzTarget = FuzzTarget(
        "cookies",
        seeds: [
            "a=b c; Domain=.a.test; Path=/x; Max-Age=60; Expires=Wed, 21 Oct 2099 07:28:00 GMT; Secure; HttpOnly",
            "__Host-a=; Path=/; Secure",
            "# Runnel cookie jar, format 1\n#HttpOnly_.a.test\tTRUE\t/\tFALSE\t4000000000\tn\tv\r\nb.test FALSE / TRUE 0 n\n",
        ]
    ) { bytes in
        let target = Target("https://www.a.test/x/y")
        let set = Cookie(header: String(utf8OrLatin1: bytes), from: target, now: Date())
        try require(["www.a.test", "a.test", nil].contains(set?.domain), "a cookie stays with its site")
        try await withFile(bytes) { path in
            let cookies = ((try? CookieFile(path: path).cookies) ?? []) + (set.map { [$0] } ?? [])
            _ = CookieStore(cookies, capacity: 9).matching(target, at: Date())
            guard !cookies.isEmpty else { return }
            try CookieFile(cookies: cookies).write(to: path)
            try require(
                CookieFile(path: path).cookies.map { $0.identity + [$0.value] }
                    == cookies.map { $0.identity + [$0.value] },
                "a saved jar reads back")
        }
    }

    /// The bytes as each of the stored records.
    static let state: FuzzTarget = FuzzTarget(
        "state",
        seeds: [
            #"{"version":1,"source":"s","file":{"size":9,"eTag":"e","hasSettledDate":true},"joining":"overlap","ranges":[{"start":0,"end":4,"crc32":1},{"start":6,"end":9,"crc32":2}]}"#,
            #"{"version":1,"lastEventID":"4","output":{"length":4,"tail":7,"opening":{"count":2,"crc32":3}}}"#,
            #"{"version":2,"lastEventID":"4","previous":"3","isStated":true,"delivered":"AAAAAAAAAAE=","run":"r"}"#,
            #"{"version":1,"url":"http://a.test/1","size":3,"modified":1.5,"access":"a","refresh":"r","expiry":1e9}"#,
            #"{"status":200,"fields":[{"name":"Age","value":"1"}],"variant":"v","sent":1,"received":2}"#,
        ]
    ) { bytes in
        try await withFile(bytes) { path in
            let file = try File(path, .read)
            if case .found(let journal) = try? Journal.load(from: path), journal.isSound {
                let held = journal.held
                let missing = held.gaps(in: 0..<Int64.max).reduce(0) { $0 + $1.length }
                try require(held.count == .max - missing, "a journal's bytes and gaps add up")
            }
            if case .found(let record) = try? PositionRecord.load(from: path) { _ = try record.output?.describes(file) }
            _ = (try? TusRecord.load(from: path), try? FileTokenStore(path: path).load()?.hasExpired)
            let entry = try? JSONDecoder().decodeUntrusted(CacheEntry.self, from: Data(bytes))
            _ = entry?.response(body: Data(), to: .get("/"), at: Date()).head.status.description
        }
    }

    /// What people write: URLs, checksum lists and netrc files.
    static let lists: FuzzTarget = FuzzTarget(
        "lists",
        seeds: [
            "\u{FEFF}0cc175b9c0f1b6a831c399e269772661 *./a b\r\n\\MD5 (c\\\\d) = 0cc175b9c0f1b6a831c399e269772661\n# end",
            "a: 0CC175B9 C0F1B6A8\n   31C399E2 69772661\nb:\n MD5 = 0C C1 75 B9 C0 F1 B6 A8  31 C3 99 E2 69 77 26 61",
            "MD5 hash of a:\r\n0cc175b9c0f1b6a831c399e269772661\r\nCertUtil: done\r\n0cc175b9c0f1b6a831c399e269772661  -",
            "Origin: x\nSHA256:\n \(String(repeating: "0", count: 64)) 1 a/b\nSHA512:",
            "machine a.test login \"m e\" password #1\nmacdef x\ny\n\ndefault login z",
            "HTTPS://u:p@w@a.test:8/a b/%2e?x=é&y#z",
        ], binary: [[0xFF, 0xFE, 0x61, 0, 0x0A, 0, 0x3D, 0xD8]]
    ) { bytes in
        let text = String(utf8: bytes)
        _ = (try? ChecksumList(data: Data(bytes))[text], try? Checksum(text))
        try await withFile(bytes) { _ = try? Netrc(path: $0) }
        let target = Target(text)
        guard (try? target.validate()) != nil else { return }
        try require(Target(target.text) == target, "a URL's text reads back")
    }

    /// The bytes as a text file in pieces, and as AWS's settings.
    static let texts: FuzzTarget = FuzzTarget(
        "texts", seeds: ["\u{FEFF}[default]\r\nregion = é\n# note\naws_access_key_id=a\naws_secret_access_key=b"],
        binary: [[0xFE, 0xFF, 0, 0x61, 0xD8, 0x3C, 0xDF, 0x0A, 0, 0x0A]]
    ) { bytes in
        var decoder = TextDecoder(name: "file")
        let pieced = try? pieces(bytes).reduce(Data()) { $0 + (try decoder.decode($1)) } + decoder.finish()
        let whole = try? TextFile.decode(Data(bytes), name: "file")
        try require(pieced == whole.map { Data($0.utf8) }, "any split gives the same text, and it is UTF-8")
        try await withFile(bytes) { _ = try? AWSSettings(environment: ["AWS_CONFIG_FILE": $0]) }
    }

    /// The bytes as a manifest, and as a list of URLs.
    static let trees: FuzzTarget = FuzzTarget(
        "trees",
        seeds: [
            "0cc175b9c0f1b6a831c399e269772661  ./a/.b c\r\nMD5 (a/../d) = 0cc175b9c0f1b6a831c399e269772661\n",
            "http://a.test/x/%2e%2f.y\thttp://b.test/z # note\n  out=p/./q\n  checksum=md5=0cc175b9c0f1b6a831c399e269772661\nr/s/",
        ]
    ) { bytes in
        var list = try DownloadList(folder: "out", base: "http://a.test/v", keepsPaths: true)
        _ = try? list.add(inputFile: Data(bytes), name: "list")
        try? list.add(manifest: Data(bytes), name: "list")
        // Only `dir=` may lead elsewhere.
        guard !String(utf8: bytes.filter { $0 != 0 }).lowercased().includes("dir") else { return }
        for item in list {
            guard case .file(let path) = item.destination else { continue }
            let components = path.pieces(between: "/")
            try require(components[0] == "out" && !components.contains(".."), "a listed file stays in its folder")
        }
    }

    /// The bytes as a web page, and as each header that offers a hash.
    static let offers: FuzzTarget = FuzzTarget(
        "offers",
        seeds: [
            "\u{FEFF}<?xml?><!-- a --> <!DOCTYPE html><title lang=en> Sign\nin </title>",
            "sha-256=:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=:, md5=1B2M2Y8AsgTpgAmY7PhCfg==",
            "\"\(String(repeating: "a", count: 64))\"",
        ]
    ) { bytes in
        var response = Response(headers: [.contentType: "text/html"], body: Data(bytes))
        _ = try await WebPage(peekingAt: &response)?.titled
        try require(await response.body.collect(upTo: .max) == Data(bytes), "a look at a page leaves its bytes")
        for name in [
            "Repr-Digest", "X-Checksum-Sha256", "x-amz-checksum-sha256", "X-Linked-Etag", "x-goog-hash", "Content-MD5",
        ] {
            let head = ResponseHead(headers: Headers([Headers.Field(name: HeaderName(name), bytes: bytes[...])]))
            try require(ExpectedHash(offeredBy: head)?.checksum.isWellFormed != false, "an offered hash is well formed")
        }
    }
}
