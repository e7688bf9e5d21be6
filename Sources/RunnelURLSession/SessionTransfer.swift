import Foundation
import RunnelCore
import RunnelEngine

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// One exchange as a session task.
final class SessionTransfer: Sendable {
    let exchange: Exchange

    /// Kept for its temporary file.
    private let outgoing: SessionRequest
    private let bufferLimit: Int
    private let stopwatch: Stopwatch = Stopwatch()
    private let task: Locked<URLSessionTask?> = Locked(nil)
    private let hasHead: Locked<Bool> = Locked(false)
    private let pause: TaskPause
    /// On Linux, starting and cancelling wait for the session's own queue, which a fast reply can keep busy.
    private let queue: DispatchQueue = DispatchQueue(label: "runnel.session")

    init(_ exchange: Exchange, outgoing: SessionRequest, bufferLimit: Int) {
        self.exchange = exchange
        self.outgoing = outgoing
        self.bufferLimit = bufferLimit
        pause = TaskPause(suspend: { [task] in task.current?.suspend() }, resume: { [task] in task.current?.resume() })
    }

    var controls: Exchange.Controls {
        Exchange.Controls(
            resume: { self.pause.readerHasCaughtUp() },
            abort: { self.cancel() })
    }

    /// Cancelling from a task's cancellation handler can deadlock with the task's completion.
    private func cancel() { queue.async { self.task.replace(with: nil)?.cancel() } }

    func start(_ task: URLSessionTask) {
        self.task.replace(with: task)
        // A session does not say when it has connected.
        guard exchange.beginSending() else { return cancel() }
        queue.async { self.task.current?.resume() }
    }

    func receive(_ response: URLResponse?) {
        // On Linux, interim replies are announced too.
        guard let response = response as? HTTPURLResponse, response.statusCode >= 200, !hasHead.replace(with: true)
        else { return }
        let request = exchange.request
        var head = ResponseHead(status: HTTPStatus(response.statusCode))
        for (name, value) in response.allHeaderFields.map({ ("\($0.key)", "\($0.value)") }).sorted(by: <) {
            let name = HeaderName(name)
            for value in name == .setCookie ? Self.separateCookies(value) : [value] { head.headers.append(name, value) }
        }
        head.target = request.target
        head.metrics.firstByte = stopwatch.elapsed
        if head.headers.reduce(0, { $0 + $1.name.lowercased.utf8.count + $1.value.utf8.count })
            > request.options.headLimit
        {
            let what = "The header section of the reply from \(request.target.peer)"
            return exchange.abort(
                with: HTTPError.tooLarge(what, limit: request.options.headLimit, cause: .maxHeadSize))
        }
        if !head.headers.contentCoding.isIdentity {
            guard request.options.decompresses != false else {
                let reason =
                    "URLSession cannot leave the compressed reply from \(request.target.peer) as it is."
                return exchange.abort(with: HTTPError.transport(TransportFailure(.unsupported, reason)))
            }
            // The session has decoded the body, so these no longer describe it.
            head.headers.remove { $0 == .contentEncoding || $0 == .contentLength }
        }
        exchange.deliver(head)
        exchange.wakeReader()
    }

    /// A session joins repeated headers by commas, which dates hold too. A new cookie starts with `name=`.
    private static func separateCookies(_ joined: String) -> [String] {
        joined.pieces(between: ",").reduce(into: []) { cookies, piece in
            let (name, value): (String, String?) = piece.trimmed.cut(at: "=")
            if cookies.isEmpty || (name.isToken && value != nil) {
                cookies.append(piece)
            } else {
                cookies[cookies.count - 1] += "," + piece
            }
        }
    }

    func receive(_ data: Data) {
        // On Linux the head of a redirect without `Location` is never announced.
        receive(task.current?.response)
        exchange.noteActivity()
        if SessionAbilities.system.suspendsTasks {
            pause.delivering { data.withUnsafeBytes { exchange.deliver($0, evenIfFull: true) } }
        } else if !data.withUnsafeBytes({ exchange.deliver($0) }) {
            exchange.abort(
                with: HTTPError.tooLarge("The unread part of the reply", limit: bufferLimit, cause: .bufferLimit))
        }
        exchange.wakeReader()
    }

    func complete(with error: (any Error)?) {
        let task = task.replace(with: nil)
        guard let error else {
            receive(task?.response)
            return exchange.finish(with: .success(()))
        }
        let failure = TransportFailure(error, peer: exchange.request.target.peer)
        exchange.finish(with: .failure(HTTPError.transport(failure)))
    }
}
