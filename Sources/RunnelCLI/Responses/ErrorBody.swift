import RunnelKit

/// What `--fail-with-body` does: keeps the whole body of the latest failed response, since an error has only its start.
final class ErrorBody: Middleware {
    let stage: MiddlewareStage = .call

    private let open: @Sendable () async throws -> Output
    private let latest: Locked<(head: ResponseHead, body: RequestBody)?> = Locked(nil)
    private let showsHead: Bool

    /// Returns `nil` without the flag. `open` gives the place for the body, which is standard output by default.
    init?(
        _ arguments: Arguments, showsHead: Bool = false,
        open: @escaping @Sendable () async throws -> Output = { Output() }
    ) {
        guard arguments.has(.failWithBody) else { return nil }
        self.showsHead = showsHead
        self.open = open
    }

    func intercept(_ request: Request, next: Next) async throws -> Response {
        var response = try await next(request)
        latest.replace(with: nil)
        guard !response.head.isAccepted, response.head.status != 101 else { return response }
        var spool = Spool()
        for try await chunk in response.body { try spool.append(chunk) }
        let body = spool.body(type: nil)
        latest.replace(with: (response.head, body))
        response.body = ResponseBody(source: try body.open())
        return response
    }

    func print() async throws {
        guard let (head, body) = latest.current else { return }
        do {
            let output = try await open()
            if showsHead { try output.write(head.printedText) }
            for try await chunk in ResponseBody(source: try body.open()) { try output.write(chunk) }
            try output.commit()
        } catch let failure as Failure where failure.exitCode == .success {
            // The reader's going must not hide the server's failure.
        }
    }
}
