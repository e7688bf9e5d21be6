import Foundation
import RunnelCore

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// A request in URLSession's terms. A body that is not in memory goes through a temporary file, since a session
/// cannot pull from an async producer.
final class SessionRequest: Sendable {
    let request: URLRequest
    private let bodyFile: URL?

    init(_ request: Request) async throws {
        var target: Target = request.target
        target.userInfo = nil
        // Given one character that it dislikes, `URL` escapes every percent sign a second time.
        func escape(_ text: String) -> String {
            PercentEncoding.encode(text.utf8) { $0.isUnreserved || $0.isOne(of: "%!$&'()*+,;=:@/?") }
        }
        (target.path, target.query) = (escape(target.path), target.query.map(escape))
        guard let url = URL(string: target.text) else {
            throw HTTPError.invalidRequest("URLSession does not accept the URL \(target).")
        }
        guard request.method != .get || request.body == nil else {
            throw HTTPError.unsupported("URLSession cannot send a body with GET.")
        }
        var native: URLRequest = URLRequest(url: url)
        native.httpMethod = request.method.name
        native.httpBody = request.body?.data
        // Out of the way of the watchdog, which knows when the silence is our own.
        native.timeoutInterval = 2_000_000
        for field in request.headers where field.name != .contentLength && field.name != .transferEncoding {
            native.setValue(request.headers[field.name], forHTTPHeaderField: field.name.description)
        }
        guard let body = request.body, body.data == nil else {
            (self.request, bodyFile) = (native, nil)
            return
        }
        let chunks: ResponseBody = ResponseBody(source: try body.open())
        #if canImport(FoundationNetworking)
        // On Linux, cancelling an upload from a file traps inside Foundation, so the body is held in memory.
        native.httpBody = try await chunks.collect(upTo: request.options.bodyLimit, naming: "The request's body")
        (self.request, bodyFile) = (native, nil)
        #else
        let path: String = File.temporaryPath()
        (self.request, bodyFile) = (native, URL(fileURLWithPath: path))
        let file: File = try File(path, .create, permissions: 0o600)
        for try await chunk in chunks { try file.write(chunk) }
        #endif
    }

    deinit {
        if let bodyFile { try? FileManager.default.removeItem(at: bodyFile) }
    }

    func task(in session: URLSession) -> URLSessionTask {
        bodyFile.map { session.uploadTask(with: request, fromFile: $0) } ?? session.dataTask(with: request)
    }
}
