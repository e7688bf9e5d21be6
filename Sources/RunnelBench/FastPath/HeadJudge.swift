import RunnelCore
import RunnelEngine
import RunnelStreaming

/// Decides who reads a reply. It remembers the last decision, since under load most heads equal the one before.
struct HeadJudge {
    enum Reader {
        /// The lane, with this decoder if the body is compressed.
        case plain(ContentCoding.Decoder?)
        /// The lane, for the error.
        case refusal
        case pipeline
    }

    private let requests: PreparedRequests
    private let format: StreamFormat?
    private var last: (head: SharedHead, request: PreparedRequest, reader: Reader)?

    init(for path: FastPath) {
        requests = path.requests
        format = path.workload.streamFormat
    }

    mutating func judge(_ head: SharedHead, answering request: PreparedRequest) -> Reader {
        if let last, last.head === head, last.request === request { return last.reader }
        let reader = reader(of: head.value, answering: request.request)
        // The pipeline learns from its own replies.
        if case .pipeline = reader {} else { requests.learn(from: head.value, answering: request.request) }
        last = (head, request, reader)
        return reader
    }

    private func reader(of head: ResponseHead, answering request: Request) -> Reader {
        let coding = request.options.decompresses == false ? ContentCoding() : head.headers.contentCoding
        guard head.status.code < 400 else {
            let mayGetToken = head.status == .unauthorized && requests.hasCredentials
            return coding.isIdentity && !mayGetToken ? .refusal : .pipeline
        }
        guard isPlain(head, answering: request), coding.isDecodable else { return .pipeline }
        return .plain(coding.isIdentity ? nil : try? coding.makeDecoder())
    }

    private func isPlain(_ head: ResponseHead, answering request: Request) -> Bool {
        switch format {
        case nil: head.status.isSuccess && (head.status != .partialContent || request.headers.contains(.range))
        case .lines, .socket: head.status == .ok
        case .events: head.status == .ok && head.headers.contentType == .eventStream
        }
    }
}
