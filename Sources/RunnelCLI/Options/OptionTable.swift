// Every option of every command. A command's own file says which of them it takes.

extension Option {
    static let header: Option = Option(
        "header", "H", takes: .text("'NAME: VALUE'"), help: "Add a header, or each header in @FILE; 'NAME:' removes one"
    )
    static let method: Option = Option(
        "request", "X", takes: .text("METHOD"), help: "Set the method (default GET, or POST with a body)")
    static let data: Option = Option(
        "data", "d", takes: .text("DATA"), help: "Send form data; @FILE and @- are read without their line breaks")
    static let dataRaw: Option = Option(
        "data-raw", takes: .text("DATA"), help: "Like --data, but @ is an ordinary character")
    static let dataBinary: Option = Option(
        "data-binary", takes: .text("DATA"), help: "Like --data, but send @FILE unchanged")
    static let dataASCII: Option = Option("data-ascii", takes: .text("DATA"), help: "The same as --data")
    static let dataURLEncode: Option = Option(
        "data-urlencode", takes: .text("DATA"), help: "Like --data, but URL-encode the value of NAME=VALUE or NAME@FILE"
    )
    static let get: Option = Option("get", "G", help: "Put the data in the URL's query, and send a GET")
    static let url: Option = Option("url", takes: .text("URL"), help: "Give the URL as a flag")
    static let referer: Option = Option("referer", "e", takes: .text("URL"), help: "Set the Referer header")
    static let cookie: Option = Option(
        "cookie", "b", takes: .text("DATA|FILE"), help: "Send cookies, given as 'a=1; b=2' or read from a cookie file")
    static let oauth2Bearer: Option = Option("oauth2-bearer", takes: .text("TOKEN"), help: "The same as --bearer")
    static let json: Option = Option(
        "json", takes: .text("DATA"), help: "Send JSON; @FILE reads a file, and @- reads standard input")
    static let user: Option = Option(
        "user", "u", takes: .text("USER:PASSWORD"), help: "Sign in with Basic authentication")
    static let bearer: Option = Option(
        "bearer", takes: .text("TOKEN"), help: "Send a bearer token in the Authorization header")
    static let tokenCommand: Option = Option(
        "token-command", takes: .path("CMD"), help: "Get the bearer token from a shell command, and again after a 401")
    static let secretHeader: Option = Option(
        "secret-header", takes: .text("NAME"),
        help: "Keep even this header, such as User-Agent, from -v and from other origins; repeatable")
    static let cookieJar: Option = Option(
        "cookie-jar", "c", takes: .path("FILE"), help: "Load cookies from FILE, and save them there at the end")
    static let netrc: Option = Option("netrc", "n", help: "Take credentials from ~/.netrc, or from $NETRC")
    static let userAgent: Option = Option(
        "user-agent", "A", takes: .text("NAME"), help: "Set the User-Agent header (default runnel/VERSION)")

    static let insecure: Option = Option("insecure", "k", help: "Do not verify the server's certificate")
    static let cacert: Option = Option(
        "cacert", takes: .path("FILE"), help: "Trust only the CA certificates in FILE (default: the system's)")
    static let cert: Option = Option(
        "cert", "E", takes: .path("FILE[:PASSWORD]"), help: "Send this client certificate, in PEM format")
    static let key: Option = Option(
        "key", takes: .path("FILE"), help: "Read the client certificate's private key from FILE")
    static let pinnedKey: Option = Option(
        "pinnedpubkey", takes: .path("PINS"), help: "Accept only these server keys: a key file, or sha256//BASE64;...")
    static let proxy: Option = Option(
        "proxy", "x", takes: .text("URL"), help: "Use this proxy (default $http_proxy, $https_proxy or $all_proxy)")
    static let unixSocket: Option = Option("unix-socket", takes: .path("PATH"), help: "Connect through a Unix socket")
    static let http1: Option = Option("http1.1", help: "Use HTTP/1.1, even if the server has HTTP/2")
    static let priorKnowledge: Option = Option(
        "http2-prior-knowledge", help: "Use HTTP/2 without TLS, for a server that is known to speak it")
    static let http2: Option = Option("http2", help: "")
    static let compressed: Option = Option("compressed", help: "")
    static let noProxy: Option = Option(
        "noproxy", takes: .text("HOSTS"), help: "Reach these hosts without a proxy; * means all (default $no_proxy)")
    static let resolve: Option = Option(
        "resolve", takes: .text("HOST:PORT:ADDRESS"), help: "Use this IP address for the host and port; repeatable")
    static let ipv4: Option = Option("ipv4", "4", help: "Connect over IPv4 only")
    static let ipv6: Option = Option("ipv6", "6", help: "Connect over IPv6 only")
    static let tls12: Option = Option("tlsv1.2", help: "Require TLS 1.2 or later")
    static let protocols: Option = Option(
        "proto", takes: .text("PROTOCOLS"), help: "Allow only these protocols, in redirects too, as in '=https'")
    static let maxRedirects: Option = Option(
        "max-redirs", takes: .text("N"), help: "Follow up to N redirects (default 20)")

    static let locationTrusted: Option = Option(
        "location-trusted", help: "Send headers and credentials to every origin that a redirect, mirror or list names")
    static let redirectProtocols: Option = Option(
        "proto-redir", takes: .text("PROTOCOLS"),
        help: "Allow only these protocols in redirects; '=http,https' lets one lead from https to http")
    static let post301: Option = Option("post301", help: "After a 301, send a POST on with its body (default: fail)")
    static let post302: Option = Option(
        "post302", help: "After a 302, send the same method and body on (default: GET after a POST, and otherwise fail)"
    )
    static let allowSignIn: Option = Option(
        "allow-html", help: "Accept a sign-in page that a write, or any request of bench, is redirected to")
    static let failWithBody: Option = Option(
        "fail-with-body", help: "Write the body of an error response too, except in download and bench")

    static let connectTimeout: Option = Option(
        "connect-timeout", takes: .time, help: "Fail if connecting takes longer than T (default 30s)")
    static let idleTimeout: Option = Option(
        "idle-timeout", takes: .time,
        help: "Time out after T without data; 0 means never (default 300s, or 60s for file transfers)")
    static let maxTime: Option = Option(
        "max-time", "m", takes: .time,
        help: "Fail if the whole command, or in bench one request, takes longer than T (default: no limit)")
    static let retry: Option = Option(
        "retry", takes: .number(atLeast: 0),
        help: "Retry up to N times; the count resets after progress (default 5 for download and --tus, no limit "
            + "for a stream that has opened, and otherwise 0)")
    static let retryDelay: Option = Option(
        "retry-delay", takes: .time, help: "Wait T before the first retry; later waits double (default 1s)")
    static let retryAll: Option = Option(
        "retry-all", help: "Also retry a POST or PATCH that the server may have received")
    static let retryAllErrors: Option = Option(
        "retry-all-errors", help: "Retry after any status from 400 up, not only after temporary ones")
    static let retryMaxTime: Option = Option(
        "retry-max-time", takes: .time,
        help: "Stop retrying once T has passed since the first attempt (default: no limit)")
    static let limitRate: Option = Option(
        "limit-rate", takes: .size, help: "Transfer at most SIZE bytes a second (default: no limit)")

    static let silent: Option = Option("silent", "s", help: "Show errors only, and no progress or warnings")
    static let quiet: Option = Option("quiet", "q", help: "The same as --silent")
    static let verbose: Option = Option(
        "verbose", "v", help: "Show the headers of each request and response, with secrets hidden")
    static let printCurl: Option = Option(
        "print-curl", help: "Print the equivalent curl command, and send nothing")
    static let noProgressMeter: Option = Option(
        "no-progress-meter", help: "Show no progress, but keep notes and errors")
    static let dumpHeader: Option = Option(
        "dump-header", "D", takes: .path("FILE"), help: "Write the response's headers to FILE; - is standard output")
    static let help: Option = Option("help", "h", help: "Show the main flags, or with --help all every flag")

    static let include: Option = Option("include", "i", help: "Print the status line and headers before the body")
    static let head: Option = Option("head", "I", help: "Send a HEAD request, and print the status line and headers")
    static let output: Option = Option(
        "output", "o", takes: .path("FILE"), help: "Write the body to FILE (default: standard output)")
    static let createFolders: Option = Option("create-dirs", help: "Create the folders that the output's path needs")
    static let writeOut: Option = Option(
        "write-out", "w", takes: .text("FORMAT"),
        help: "Print FORMAT at the end, such as '%{http_code} %{time_total}\\n'")
    static let range: Option = Option(
        "range", "r", takes: .text("RANGE"), help: "Ask for part of the body, such as bytes 0-499")
    static let cache: Option = Option(
        "cache", takes: .path("DIR"), help: "Cache responses in DIR, and reuse them while they are fresh")
    static let timing: Option = Option(
        "timing", help: "Show the times for DNS, connecting, TLS, the first byte and the total")

    static let appendedOutput: Option = Option(
        "output", "o", takes: .path("FILE"), help: "Append to FILE (default: standard output)")
    static let format: Option = Option(
        "format", takes: .choice(["data", "json"]),
        help: "Print each event's data, or a JSON object with event, data and id (default data)")
    static let event: Option = Option("event", takes: .text("NAME"), help: "Print only events of this type; repeatable")
    static let select: Option = Option(
        "select", takes: .text("PROGRAM"),
        help: "Print the results of this jq program for each JSON message, such as .a.b[0] or '{id, title}'")
    static let filter: Option = Option(
        "where", takes: .text("CONDITION"), help: "Print only messages that match, such as '.size > 9'; repeatable")
    static let exec: Option = Option(
        "exec", takes: .path("CMD"),
        help:
            "Run a shell command for each message, which it gets on standard input. After a crash it may get the last ones again, so make a repeat harmless"
    )
    static let batch: Option = Option(
        "batch", takes: .number(atLeast: 1),
        help:
            "Give the command up to N messages at once (default 1). RUNNEL_COUNT has their number, RUNNEL_ID the position and RUNNEL_EVENT the type"
    )
    static let batchWait: Option = Option(
        "batch-wait", takes: .time, help: "Let a message wait for at most T for its batch to fill (default 1s)")
    static let execTimeout: Option = Option(
        "exec-timeout", takes: .time, help: "End the command after T, which counts as its failure (default: no limit)")
    static let execRetry: Option = Option(
        "exec-retry", takes: .number(atLeast: 0), help: "Run a failed command again up to N times (default 0)")
    static let deadLetter: Option = Option(
        "dead-letter", takes: .path("FILE"),
        help:
            "Append each message that is damaged, or that the command fails on, to FILE, and go on; jq -r .data FILE prints their text"
    )
    static let staleAfter: Option = Option(
        "stale-after", takes: .time, help: "Connect again, or fail, if nothing has been printed or handled for T")
    static let status: Option = Option(
        "status", takes: .path("FILE"), help: "Keep the state, the position and the counts in FILE, as JSON")
    static let answer: Option = Option(
        "answer", takes: .choice(["text", "json"]),
        help: "Print a language model's answer: its text as it is written, or all of it as one line of JSON")
    static let join: Option = Option("join", "j", help: "Print no newline after each message")
    static let count: Option = Option("count", takes: .number(atLeast: 1), help: "Stop after printing N messages")
    static let duration: Option = Option("duration", takes: .time, help: "Stop after T, which is no failure")
    static let until: Option = Option(
        "until", takes: .text("DATA"),
        help: "Stop at a message equal to DATA; fail if the stream ends without one (with --select, [DONE] "
            + "counts too)")
    static let untilEvent: Option = Option(
        "until-event", takes: .text("NAME"), help: "Stop at an event of this type; fail if the stream ends without one")
    static let untilMatch: Option = Option(
        "until-match", takes: .text("CONDITION"),
        help: "Stop after a message that matches; fail if the stream ends without one")
    static let includeEnd: Option = Option("include-end", help: "Also print the end marker")
    static let failIf: Option = Option(
        "fail-if", takes: .text("CONDITION"), help: "Exit 22 at a message that matches; repeatable")
    static let checkErrors: Option = Option(
        "check-errors",
        help: "Fail on an error inside the stream, or on an unfinished answer (default on, except for GET)")
    static let noCheckErrors: Option = Option("no-check-errors", help: "Do not look for errors inside the stream")
    static let allowFinish: Option = Option(
        "allow-finish", takes: .text("REASON"),
        help: "Accept an answer that ends for REASON, such as content_filter; repeatable")
    static let failEvent: Option = Option(
        "fail-event", takes: .text("NAME"), help: "Exit 22 at an event of this type (default error, except for GET)")
    static let reconnect: Option = Option(
        "reconnect", help: "Reconnect whenever the stream ends (default for a GET, in lines only with --cursor)")
    static let noReconnect: Option = Option("no-reconnect", help: "Exit when the first connection ends")
    static let lastEventID: Option = Option(
        "last-event-id", takes: .text("ID"), help: "Start after the event with this ID")
    static let cursor: Option = Option(
        "cursor", takes: .text("PATH"),
        help: "Read the position to resume from at this path of each message, such as .id")
    static let cursorParameter: Option = Option(
        "cursor-param", takes: .name, help: "Send the position as this query parameter, such as since")
    static let cursorInto: Option = Option(
        "cursor-into", takes: .text("PATH"),
        help: "Send the position at this path of the request's JSON, or in ws of the last --send, such as .since")
    static let adoptState: Option = Option(
        "adopt-state", help: "Use the position in --state even if it was saved for another URL")
    static let state: Option = Option(
        "state", takes: .path("FILE"),
        help: "Save the position in FILE, and resume from it in the next run; with -o, each message is written "
            + "exactly once if the server can resume")
    static let maxEventSize: Option = Option(
        "max-event-size", takes: .size, help: "Fail on an event or line larger than SIZE (default 64M)")

    static let benchConnections: Option = Option(
        "connections", "c", takes: .numbers,
        help: "Use N connections; a list such as 1,4,16 runs each in turn (default 1; with --rate, as many as needed)")
    static let streams: Option = Option(
        "streams", takes: .number(atLeast: 1), help: "Keep N requests in progress on each HTTP/2 connection (default 1)"
    )
    static let grace: Option = Option(
        "grace", takes: .time,
        help: "After --duration, wait for T before open requests count as errors (default 10s; for chat, no limit)")
    static let requests: Option = Option(
        "requests", takes: .path("FILE"),
        help: "Send a mix: one JSON object a line, with path, and any of name, method, headers, body, json and weight")
    static let operationLog: Option = Option(
        "log", takes: .path("FILE"), help: "Write one line of JSON for each request to FILE")
    static let benchDuration: Option = Option(
        "duration", takes: .time, help: "Run for T, at each load of a list (default 10s)")
    static let benchCount: Option = Option(
        "count", takes: .number(atLeast: 1), help: "Stop after N requests; there is then no default --duration")
    static let rate: Option = Option(
        "rate", takes: .text("R"),
        help: "Start R requests a second; a list such as 1,2,4 runs each in turn (default: as fast as the "
            + "server answers)")
    static let arrivals: Option = Option(
        "arrivals", takes: .choice(["even", "poisson"]),
        help: "Space the requests of --rate evenly or at random (default even)")
    static let warmup: Option = Option(
        "warmup", takes: .time, help: "Run for T first, and leave that out of the results (default 0)")
    static let startAt: Option = Option(
        "start-at", takes: .text("TIME"), help: "Wait until this Unix time, so that several machines start together")
    static let threads: Option = Option(
        "threads", takes: .number(atLeast: 1), help: "Use N I/O threads (default: one for each core)")
    static let seed: Option = Option(
        "seed", takes: .number(atLeast: 0), help: "Make generated prompts and random arrivals repeatable")
    static let model: Option = Option(
        "model", takes: .text("NAME"), help: "Ask for this model; --json adds other fields to each request")
    static let prompts: Option = Option(
        "prompts", takes: .path("FILE"),
        help: "Read prompts from FILE: ShareGPT, or lines of text or of JSON with prompt, messages or turns")
    static let inputTokens: Option = Option(
        "input-tokens", takes: .text("N|A-B"), help: "Generate prompts of N tokens as the server counts, or of A to B")
    static let outputTokens: Option = Option(
        "output-tokens", takes: .text("N|A-B"), help: "Ask for answers of exactly N tokens, or of A to B")
    static let prefixTokens: Option = Option(
        "prefix-tokens", takes: .number(atLeast: 1), help: "Start each prompt with a shared text of N more tokens")
    static let prefixes: Option = Option(
        "prefixes", takes: .number(atLeast: 1), help: "Use N different shared texts (default 1)")
    static let turns: Option = Option(
        "turns", takes: .number(atLeast: 1), help: "Hold conversations of N turns, with the server's own answers")
    static let replay: Option = Option(
        "replay", takes: .path("FILE"), help: "Take times and lengths from a trace in Mooncake's format")
    static let speed: Option = Option("speed", takes: .text("X"), help: "Replay the trace X times as fast (default 1)")
    static let find: Option = Option(
        "find", takes: .choice(["rate", "connections"]),
        help: "Search for the highest load that meets --slo and builds up no queue, starting at --rate or -c")
    static let attain: Option = Option(
        "attain", takes: .text("SHARE"), help: "With --find, this share of the requests must meet it (default 0.99)")
    static let publish: Option = Option("publish", takes: .text("URL"), help: "POST the messages to URL")
    static let publishBody: Option = Option(
        "publish-body", takes: .text("TEXT"), help: "Publish TEXT, with each message's own mark in place of {{mark}}")
    static let publishHeader: Option = Option(
        "publish-header", takes: .text("'NAME: VALUE'"), help: "Like --header, but only for publishing")
    static let ramp: Option = Option(
        "ramp", takes: .time, help: "Connect the subscribers evenly over T (default: all at once)")
    static let promptWords: Option = Option(
        "prompt-words", takes: .number(atLeast: 1), help: "Without --prompts, generate prompts of N words (default 200)"
    )
    static let maxTokens: Option = Option(
        "max-tokens", takes: .number(atLeast: 1), help: "Ask for at most N tokens in each answer (default 128)")
    static let slo: Option = Option(
        "slo", takes: .text("GOALS"),
        help: "Set goals, such as ttft=500ms,tpot=50ms,latency=10s; the first two are for chat")
    static let bodies: Option = Option(
        "bodies", takes: .path("FILE"), help: "POST each line of FILE in turn as a JSON body")
    static let benchFailIf: Option = Option(
        "fail-if", takes: .text("CONDITION"), help: "Count it as an error if a JSON body or event matches; repeatable")
    static let benchSend: Option = Option(
        "send", takes: .text("TEXT"), help: "Send this WebSocket message (default: --size bytes); in feed, to subscribe"
    )
    static let replyMatch: Option = Option(
        "reply-match", takes: .text("CONDITION"),
        help: "Take the message that matches as the reply (default: the echo, or with --send the next one)")
    static let require: Option = Option(
        "require", takes: .text("CONDITION"),
        help: "Exit 99 unless the JSON report matches, as in '.ttft_ms.p99 < 500'; repeatable. Errors still fail "
            + "the run, unless a condition allows them, as '.error_rate < 0.01' does")
    static let size: Option = Option(
        "size", takes: .size, help: "Set the size of each message (default 64) or upload (default 16M)")
    static let reportFormat: Option = Option(
        "format", takes: .choice(["table", "json"]), help: "Print the report in this format (default table)")
    static let html: Option = Option(
        "html", takes: .path("FILE"), help: "Also write an HTML report with charts to FILE")

    static let form: Option = Option(
        "form", "F", takes: .text("NAME=VALUE"),
        help: "Add a multipart form field; NAME=@PATH[;type=T][;filename=N] adds a file")
    static let formString: Option = Option(
        "form-string", takes: .text("NAME=VALUE"), help: "Like --form, but @ is an ordinary character")
    static let uploadFile: Option = Option(
        "upload-file", "T", takes: .path("FILE"), help: "Send FILE as the body of a PUT; - is standard input")
    static let gzip: Option = Option("gzip", help: "Compress the body, and send Content-Encoding: gzip")
    static let tus: Option = Option(
        "tus", takes: .path("FILE"), help: "Upload FILE resumably with the tus protocol, and print its URL")
    static let chunkSize: Option = Option(
        "chunk-size", takes: .size, help: "With --tus, send at most SIZE in one request (default: the whole file)")

    static let send: Option = Option(
        "send", takes: .text("TEXT"), help: "Send this message first, on every connection; repeatable")
    static let sendFile: Option = Option(
        "send-file", takes: .path("FILE"),
        help: "The same for each line of FILE, which keeps secrets off the command line")
    static let sendCommand: Option = Option(
        "send-command", takes: .path("CMD"),
        help: "The same for each line that this shell command prints; $RUNNEL_ID is the position")
    static let expect: Option = Option(
        "expect", takes: .text("CONDITION"), help: "Wait for a message that matches before the next of these steps")
    static let heartbeat: Option = Option("heartbeat", takes: .text("TEXT"), help: "Send this message regularly")
    static let heartbeatInterval: Option = Option(
        "heartbeat-interval", takes: .time, help: "Send the heartbeat every T (default 20s)")
    static let reply: Option = Option(
        "reply", takes: .text("PROGRAM"),
        help: "Answer a message with the results of this jq program, as in 'select(.ping) | {pong: .ping}'")
    static let binary: Option = Option("binary", help: "Send standard input as binary messages")
    static let echo: Option = Option("echo", help: "Send each message back, and print nothing")
    static let messageFormat: Option = Option(
        "format", takes: .choice(["data", "json"]),
        help: "Print each message, or a JSON object with its type and its data or base64 (default data)")
    static let linger: Option = Option(
        "linger", takes: .time,
        help: "After the end of input, close once the server has been quiet for T (default 2s, or 10s until it replies)"
    )
    static let subprotocol: Option = Option("protocol", takes: .text("NAME"), help: "Offer a subprotocol; repeatable")
    static let noCompress: Option = Option("no-compress", help: "Do not offer compression (permessage-deflate)")
    static let pingInterval: Option = Option(
        "ping-interval", takes: .time, help: "Send a ping every T; 0 means never (default 20s)")
    static let pingTimeout: Option = Option(
        "ping-timeout", takes: .time, help: "Time out if nothing arrives for T after a ping (default 20s)")
    static let reopen: Option = Option(
        "reconnect", help: "Reconnect unless the server closes with code 1000 or 1008 (default with --cursor)")
    static let reconnectAlways: Option = Option("reconnect-always", help: "Reconnect after any close code")
    static let maxMessageSize: Option = Option(
        "max-message-size", takes: .size, help: "Fail on a message larger than SIZE after decompression (default 64M)")

    static let port: Option = Option(
        "port", "p", takes: .number(atLeast: 0), help: "Listen on this port of 127.0.0.1 (default: any free port)")
    static let throttle: Option = Option(
        "limit-rate", takes: .size, help: "Send at most SIZE bytes a second on each connection (default: no limit)")
    static let dropAfter: Option = Option(
        "drop-after", takes: .size, help: "Drop each connection after this many bytes of a body")

    static let folder: Option = Option(
        "dir", takes: .path("DIR"), help: "Save in DIR, creating it if needed (default: the current folder)")
    static let connections: Option = Option(
        "connections", takes: .number(atLeast: 1),
        help: "Use up to N connections for each file (default 4 for a large file, or 1 into a pipe)")
    static let checksum: Option = Option(
        "checksum", takes: .text("ALGO:HEX"),
        help: "Verify the file against this hash; ALGO is sha256, sha512, sha1, md5 or blake2b")
    static let checksums: Option = Option(
        "checksums", takes: .path("FILE_OR_URL"),
        help: "Verify each file against its entry in a checksum list such as SHA256SUMS")
    static let mirror: Option = Option(
        "mirror", takes: .text("URL"), help: "Also download the same file from this URL; repeatable")
    static let inputFile: Option = Option(
        "input-file", takes: .path("FILE"),
        help: "Read URLs from FILE, one a line or in aria2's format; - is standard input")
    static let manifest: Option = Option(
        "manifest", takes: .path("FILE_OR_URL"),
        help: "Download and verify every file in a checksum list such as SHA256SUMS")
    static let base: Option = Option(
        "base", takes: .text("URL"),
        help: "Find the files of --manifest, or relative lines of --input-file, under URL (default: the "
            + "manifest's folder)")
    static let keepPath: Option = Option("keep-path", help: "Save each file under its URL's path, without the host")
    static let cutFolders: Option = Option(
        "cut-dirs", takes: .number(atLeast: 0), help: "Like --keep-path, but drop the first N folders")
    static let trustServerNames: Option = Option(
        "trust-server-names", help: "Name a file after the last URL of a redirect, not the first")
    static let allowHTML: Option = Option(
        "allow-html", help: "Save an HTML page even if the file's name says it is something else")
    static let dryRun: Option = Option(
        "dry-run", help: "Print each file's state, size and path, and change nothing")
    static let downloadOutput: Option = Option(
        "output", "o", takes: .path("FILE"),
        help: "Write to FILE, a FIFO or a device; - is standard output (default: the name from the server or "
            + "the URL)")
    static let jobs: Option = Option(
        "jobs", takes: .number(atLeast: 1), help: "Download up to N files at once (default 4)")
    static let includeGlob: Option = Option(
        "include", takes: .text("GLOB"), help: "Copy only the paths that match; * crosses slashes; repeatable")
    static let excludeGlob: Option = Option(
        "exclude", takes: .text("GLOB"), help: "Leave out the paths that match; FOLDER/ is all below it; repeatable")
    static let delete: Option = Option(
        "delete", help: "Remove unchanged files that were copied and that the source no longer has")
    static let verify: Option = Option("verify", help: "Read every file again, and fetch any that has gone bad")
    static let syncOverwrite: Option = Option(
        "overwrite", help: "Replace files that were made or changed here, and take over another source's folder")
    static let syncDryRun: Option = Option("dry-run", help: "Print the changes, and make none")
    static let continuePartial: Option = Option(
        "continue", "c", help: "Also resume a file that curl or wget began, or one without an ETag or date")
    static let overwrite: Option = Option(
        "overwrite", help: "Replace an existing file that differs, once the new one is complete")
    static let progress: Option = Option(
        "progress", takes: .choice(["auto", "bar", "plain", "json", "none"]),
        help: "Show progress in this style (default auto: a bar on a terminal, otherwise plain lines)")
    static let outputFolder: Option = Option("output-dir", takes: .path("DIR"), help: "The same as --dir")
    static let continueAt: Option = Option(
        "continue-at", "C", takes: .choice(["-"]), help: "The same as --continue")
    static let remoteName: Option = Option(
        "remote-name", "O", help: "Take the name from the URL, not from Content-Disposition")
    static let remoteHeaderName: Option = Option(
        "remote-header-name", "J", help: "With -O, take the name from Content-Disposition after all")

    /// curl's names for options that have another name here. Parsing turns each key into its value.
    static let synonyms: [Option: Option] = [.dataASCII: .data, .oauth2Bearer: .bearer, .outputFolder: .folder]

    /// These turn a protection off, so a guess at a spelling never suggests one.
    static let dangerousFlags: Set<String> = ["--insecure", "--overwrite", "--delete", "--location-trusted"]

    /// The options whose values make up a request's body, unless that is a multipart form.
    static let bodyPieces: [Option] = [.data, .dataRaw, .dataBinary, .dataURLEncode, .json]
}

extension OptionGroup {
    /// The groups of every command that connects.
    static let connecting: [OptionGroup] = [
        OptionGroup(title: "Request", options: [.url, .method, .header, .userAgent, .referer]),
        OptionGroup(
            title: "Request body",
            options: [.json, .data, .dataRaw, .dataBinary, .dataURLEncode, .dataASCII, .get]),
        OptionGroup(
            title: "Credentials and cookies",
            options: [.user, .bearer, .oauth2Bearer, .tokenCommand, .netrc, .secretHeader, .cookie, .cookieJar]),
        OptionGroup(
            title: "Connection",
            options: [.proxy, .noProxy, .unixSocket, .resolve, .ipv4, .ipv6, .http1, .priorKnowledge, .protocols]),
        OptionGroup(title: "TLS", options: [.insecure, .cacert, .cert, .key, .pinnedKey, .tls12]),
        OptionGroup(
            title: "Timeouts and limits", options: [.connectTimeout, .idleTimeout, .maxTime, .limitRate]),
        OptionGroup(
            title: "Redirects",
            options: [.maxRedirects, .locationTrusted, .redirectProtocols, .post301, .post302, .allowSignIn]),
        OptionGroup(title: "Retries", options: [.retry, .retryDelay, .retryMaxTime, .retryAll, .retryAllErrors]),
        OptionGroup(
            title: messages.title,
            options: [.dumpHeader, .failWithBody, .printCurl, .noProgressMeter] + messages.options),
        OptionGroup(
            title: "Accepted from curl, and already the default",
            options: [
                Option("fail", "f", help: ""), Option("location", "L", help: ""), Option("no-buffer", "N", help: ""),
                Option("show-error", "S", help: ""), Option("globoff", "g", help: ""), .compressed,
                .http2, Option("path-as-is", help: ""),
                Option("retry-connrefused", help: ""), Option("basic", help: ""),
            ]),
    ]

    static let service: OptionGroup = OptionGroup(
        title: "Running as a service",
        options: [.exec, .batch, .batchWait, .execTimeout, .execRetry, .deadLetter, .staleAfter, .status])

    static let messages: OptionGroup = OptionGroup(title: "Diagnostics", options: [.silent, .quiet, .verbose, .help])
}
