import Foundation
import RunnelCore

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

extension URLRequest {
    /// Converts a request, for code that uses `URLSession` directly.
    ///
    /// It takes the method, URL, headers, body and idle timeout. No client's headers or middleware are applied.
    ///
    /// - Parameters:
    ///   - request: The request. Its body must be in memory, or be a whole file.
    ///   - baseURL: The URL that a path is joined to.
    /// - Throws: `HTTPError` if the URL or a header is not valid, or if the body comes from a producer.
    public init(_ request: Request, baseURL: URL? = nil) throws {
        var request = request
        request.target = Target(try request.url(relativeTo: baseURL).absoluteString)
        request.moveUserInfoToHeader()
        if let type = request.body?.contentType { request.headers.fill(from: [.contentType: type.description]) }
        try request.headers.validate()
        self.init(url: try request.url())
        copyHead(of: request)
        if let limit = request.options.idleTimeout { timeoutInterval = limit.clamped.inSeconds }

        guard let body = try request.body?.encoded(by: .standard) else { return }
        if let data = body.data {
            httpBody = data
        } else if let path = body.filePath, let length = body.length {
            httpBodyStream = InputStream(fileAtPath: path)
            setValue(String(length), forHTTPHeaderField: HeaderName.contentLength.description)
        } else {
            throw HTTPError.unsupported("A URLRequest can hold only a body that is in memory, or a whole file.")
        }
    }

    /// Takes the method and the headers. A session frames the body by itself.
    mutating func copyHead(of request: Request) {
        httpMethod = request.method.name
        for field in request.headers where field.name != .contentLength && field.name != .transferEncoding {
            setValue(request.headers[field.name], forHTTPHeaderField: field.name.description)
        }
    }
}

extension Request {
    /// Converts a `URLRequest`, so that a `Client` can send it.
    ///
    /// It takes the method, URL, headers and body. A `timeoutInterval` other than the default becomes the idle timeout.
    /// An `httpBodyStream` can be sent only once.
    ///
    /// - Throws: `HTTPError` if `urlRequest` has no URL.
    public init(_ urlRequest: URLRequest) throws {
        guard let url = urlRequest.url else { throw HTTPError.invalidRequest("The URLRequest has no URL.") }
        let headers = Headers(urlRequest.allHTTPHeaderFields ?? [:])
        self.init(method: HTTPMethod(urlRequest.httpMethod ?? "GET"), url: url, headers: headers)
        if let data = urlRequest.httpBody {
            body = .bytes(data, type: nil)
        } else if let stream = urlRequest.httpBodyStream {
            body = .inputStream(stream, length: headers.contentLength, type: nil)
        }
        let seconds = urlRequest.timeoutInterval
        guard seconds > 0, seconds != URLRequest(url: url).timeoutInterval else { return }
        options.idleTimeout = .seconds(min(seconds, Duration.never.inSeconds))
    }
}
