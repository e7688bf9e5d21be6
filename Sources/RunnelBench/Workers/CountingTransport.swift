import RunnelCore

/// Notes connections and bytes below the pipeline, and so before its redirects and its decompression.
struct CountingTransport: Transport {
    let base: any Transport
    let tally: Tally
    let stopwatch: Stopwatch
    /// Whether it is the request's body that counts, and not the reply's.
    let isUpload: Bool

    func send(_ request: Request) async throws -> Response {
        var request = request
        if isUpload {
            request.body = request.body?.wrapped { source in
                ObservedSource(source) {
                    tally.add(Work(bytes: Int64($0), wireBytes: Int64($0)), at: stopwatch.elapsed)
                }
            }
        }
        var response = try await base.send(request)
        if let version = response.head.version {
            tally.noteConnection(isHTTP2: version == "HTTP/2", setUpTime: response.head.metrics.setUpTime)
        }
        guard !isUpload else { return response }
        response.body = ResponseBody(
            source: ObservedSource(response.body.takeSource()) {
                tally.add(Work(wireBytes: Int64($0)), at: stopwatch.elapsed)
            })
        return response
    }
}

extension Metrics {
    /// `nil` unless a connection was made.
    var setUpTime: Duration? { connect.map { (dns ?? .zero) + $0 + (tls ?? .zero) } }
}
