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
        guard response.head.status.code >= 400 else { return response }
        latest.replace(with: nil)
        var spool = Spool()
        do {
            for try await chunk in response.body { try spool.append(chunk) }
            latest.replace(with: (response.head, spool.body(type: nil)))
        } catch is HTTPError {
            // The status is the news, and only a whole body is written.
        }
        response.body = ResponseBody(source: try spool.body(type: nil).open())
        return response
    }

    func print(for failure: ServerFailure) async throws {
        guard let (head, body) = latest.current, head.status == failure.status else { return }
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
