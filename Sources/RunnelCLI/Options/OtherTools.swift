/// The flags that people bring from wget, aria2, wrk and vLLM, whose nearest spelling here would mislead.
enum OtherTools {
    static let equivalents: [String: Option] = [
        "-i": .inputFile, "-j": .jobs, "-P": .folder, "--directory-prefix": .folder, "--tries": .retry,
        "--split": .connections, "-t": .threads, "-R": .rate,
        "--request-rate": .rate, "--num-prompts": .benchCount, "--max-concurrency": .benchConnections,
        "--concurrency": .benchConnections, "--goodput": .slo, "--timeout": .idleTimeout,
    ]
}
