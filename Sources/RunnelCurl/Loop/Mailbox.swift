import CLinux
import Glibc
import RunnelCore

/// How other threads reach the I/O thread.
final class Mailbox: Sendable {
    enum Message {
        case start(Transfer)
        case resume(Transfer, Transfer.Direction)
        case abort(Transfer)
        /// No more transfers will start: end the thread after the last one.
        case retire
    }

    /// Readable while messages wait.
    let bell: Int32
    /// `nil` once the thread has ended.
    private let messages: Locked<[Message]?> = Locked([])

    init() throws {
        bell = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))
        guard bell >= 0 else { throw EventLoop.startFailure(errno) }
    }

    deinit { close() }

    func post(_ message: Message) {
        messages.withLock { messages in
            if messages?.isEmpty == true { eventfd_write(bell, 1) }
            messages?.append(message)
        }
    }

    func collect() -> [Message] {
        var count: eventfd_t = 0
        eventfd_read(bell, &count)
        return messages.replace(with: []) ?? []
    }

    /// Drops what is posted from now on, and frees the descriptor even while finished replies still refer to this.
    func close() {
        if messages.replace(with: nil) != nil { Glibc.close(bell) }
    }
}
