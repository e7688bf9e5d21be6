import RunnelCore
import RunnelTesting
import TestSupport
import Testing

/// Each line is sent by the real curl and by Runnel, and the server must receive the same request.
@Suite(.enabled(if: Installed.has("curl"), "curl is not installed"))
struct PastedCurlTests {
    private static let lines: [String] = [
        // As browsers and Postman write them.
        #"$1'/p?a[]=1' -g -H 'sec-fetch-mode: cors' -b 'id=7; ui=night' -e https://a.test/ --data-raw '{"n":1}'"#,
        #"$1 -X POST -H 'Content-Length: 0' -H 'Connection: keep-alive' -H 'TE: trailers' -e 'https://a.test/;auto'"#,
        #"--path-as-is -k -X GET -H 'Cookie: own=1' -b other=2 $1/a/../b"#,
        #"--location --request PUT --url $1/t --data-urlencode 'who=a b+c' --data-urlencode 'where=Å&ö=~*'"#,
        #"--location $1 --form 'title="two \"words\""' --form 'path="c:\dir;type=x"' --form 'file=@"note.txt"'"#,
        // As API documentation writes them.
        #"-G $1/find?page=2 --data-urlencode 'q=ebb & flow' -d max=5 --oauth2-bearer abc"#,
        #"-G -X DELETE $1 -d id=1 -d @pairs"#, #"-G -I $1 --data-ascii a=1"#,
        #"$1 --data-urlencode text@note.txt --data-urlencode @note.txt --data-urlencode =a=b --data-urlencode 'c d'"#,
        #"$1 --data-urlencode mail=a@b.test --data-urlencode blank= --data-urlencode none@empty"#,
        #"$1 --data-urlencode text@- <note.txt"#, #"$1 -r 0-9,20-"#, #"$1 -r 500"#, #"$1 -r -5"#,
        #"$1 -4 --http2 --max-redirs -1 --retry-connrefused --retry-max-time 9 --no-progress-meter --noproxy '*'"#,
        #"$1 --proto -all,+http --tlsv1.2 -b cookies"#, #"$1 -b - <cookies"#, #"$1 -b '' -u key:"#,
        #"$1 -F file=@note.txt -F audio=@song.mp3 -F 'n= 1 ' --form-string 'raw=@a;type=b'"#,
        #"$1 -F 'meta={"a":1};type=application/json' -F 'text=<note.txt' -F 'data=<pairs;type=text/x-pairs'"#,
        #"$1 -X PATCH -F 'f=@song.mp3;filename=cover.PNG' -F 'g=@note.txt;type=audio/ogg' -F 'h=hi;filename=h.txt'"#,
    ]
    /// These differ by design, or with a form's boundary.
    private static let ownHeaders: Set<HeaderName> = [
        .userAgent, .acceptEncoding, .contentLength, "Upgrade", "HTTP2-Settings",
    ]

    private let shell: Shell

    init() throws {
        shell = try Shell()
        try shell.scratch.write("note.txt", "low water\r\nat 5 & 17\n")
        try shell.scratch.write("song.mp3", "ID3")
        try shell.scratch.write("pairs", "b=2\n&c=3\n")
        try shell.scratch.write("empty", "")
        try shell.scratch.write("cookies", "# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t7\n")
    }

    @Test(arguments: lines)
    func theServerReceivesWhatCurlSends(line: String) async throws {
        let server = try LoopbackServer(.text())
        // A printed line reads standard input itself.
        let (words, input) = line.hasSuffix("<note.txt") || line.hasSuffix("<cookies") ? line.cut(at: "<") : (line, nil)
        let printed = "eval \"$(runnel request --print-curl \(words))\" <\(input ?? "empty")"
        for script in ["curl -s \(line)", "runnel request \(line)", printed] {
            let result = try await shell.run(script: script, server.url(""))
            #expect(result.code == 0, "\(script): \(result.errors)")
        }
        let received = server.requests.map(Self.summary)
        let first = try #require(received.first)
        #expect(received == Array(repeating: first, count: 3))
    }

    @Test func aStreamTakesThemToo() async throws {
        let server = try LoopbackServer(.events(["data: a\n\n"]))
        let line = #"--url $1 -H 'Accept: text/event-stream' -b a=1 -e https://a.test/ --data-urlencode 'q=a b'"#
        try await shell.run(script: "curl \(line)", server.url("/"))
        #expect(try await shell.run(script: "runnel sse \(line) -H Cache-Control:", server.url("/")).prints("a\n"))
        let received = server.requests.map(Self.summary)
        #expect(received.count == 2 && received.first == received.last)
    }

    @Test(arguments: ["/away", "/missing"])
    func writeOutAndDumpHeaderPrintWhatCurlPrints(path: String) async throws {
        let server = try LoopbackServer { request in
            switch request.path {
            case "/away": .redirect(to: "/here?a=1")
            case "/here": .text("body", headers: ["X-Id": "7"])
            default: .text("no such thing", status: 404)
            }
        }
        let format =
            #"%{http_code} %{response_code}\t%{content_type} %{url_effective} %{num_redirects} %{size_download} 5%% \q\n"#
        var results: [String] = []
        for program in ["curl", "runnel request"] {
            let script = "\(program) -sL $1 -w \"$2\" -D head -o a/b/out --create-dirs; cut -c 1-12 head"
            results.append(try await shell.run(script: script, server.url(path), format).output.text)
        }
        #expect(results[0].includes("HTTP/1.1") && results[0] == results[1])
    }

    private static func summary(of request: RecordedRequest) -> String {
        let boundary = request.headers.contentType?[parameter: "boundary"]
        let headers = request.headers.filter { !ownHeaders.contains($0.name) && !$0.value.includes("HTTP2-Settings") }
        // Versions of curl differ in the letter case of an escape in a query.
        let start = "\(request.method) \(request.target.lowercased())"
        let text = ([start] + headers.map { "\($0.name.lowercased): \($0.value)" }.sorted() + [request.text])
            .joined(separator: "\n")
        return boundary.map { text.replacing($0, with: "BOUNDARY") } ?? text
    }
}
