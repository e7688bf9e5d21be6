import RunnelCore

extension Client: Uploader {
    /// Sends `request` with its body, and returns a 2xx reply.
    public func upload(_ request: Request, gzip: Bool, progress: @escaping @Sendable (TransferProgress) -> Void)
        async throws -> RawResponse
    {
        try await uploadStreamingReply(request, gzip: gzip, progress: progress).collected(for: located(request))
    }

    /// Uploads a file by tus 1.0, and returns the upload's URL.
    public func uploadResumably(
        file path: String, to creation: Request, options: TusOptions = TusOptions(),
        progress: @escaping @Sendable (TransferProgress) -> Void = { _ in }
    ) async throws -> String {
        try await ProgressQueue.relay(to: progress) { report in
            try await TusUpload(path: path, creation: creation, options: options, client: self, report: report).run()
        }
    }

    /// Asks the server to drop the unfinished upload that the state folder knows for this file, and forgets it.
    public func abandonResumableUpload(file path: String, to creation: Request, options: TusOptions) async throws {
        let server = TusServer(creation: creation, options: options, client: self)
        let store = try TusStore(folder: options.stateFolder, file: path, creation: server.creation.target)
        guard let record = try store.load() else { return }
        if let url = TusServer.secured(Target(record.url), as: server.creation.target) {
            try await server.terminate(url.text)
        }
        try store.remove()
    }

    /// Returns a 2xx reply whose body is still to be read.
    package func uploadStreamingReply(
        _ request: Request, gzip: Bool, progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> Response {
        try await ProgressQueue.relay(to: progress) { report in
            var request = located(request, for: .transfer)
            try request.encodeBody()
            let body = request.body ?? .bytes(Data(), type: nil)
            let meter = Locked(ProgressMeter(clock: clock, report: report))
            meter.withLock {
                $0.path = body.filePath
                $0.total = body.length
            }
            request.body = body.reporting(to: meter)
            if gzip { (request.body, request.headers[.contentEncoding]) = (request.body?.gzipped(), "gzip") }
            var response = try await sendUnchecked(request).successful(for: request)
            // A reply that comes early ends only once the rest has been sent, and reports go on until then.
            if meter.withLock({ $0.completed < $0.total ?? 0 }) { try await response.peek(past: 1 << 20).end?.get() }
            meter.withLock { meter in
                meter.total = meter.total ?? meter.completed
                meter.enter(.finished)
            }
            return response
        }
    }
}
