import CCurl
import CLoaded
import Glibc
import RunnelCore

/// OpenSSL's side of a bare connection that libcurl has secured, which from then on is read and written directly.
///
/// If libcurl itself agreed on HTTP/2, it would speak it too. So the offer is made behind its back.
final class TLSSession {
    private struct Functions {
        let offer: SSL_CTX_set_alpn_protos_function
        let control: SSL_CTX_ctrl_function
        let selected: SSL_get0_alpn_selected_function
        let setSocket: SSL_set_fd_function
        let read: SSL_read_function
        let write: SSL_write_function
        let shutdownState: SSL_get_shutdown_function
        let hasPending: SSL_has_pending_function
        let retain: SSL_up_ref_function
        let release: SSL_free_function
    }

    /// They are looked up through libcurl, so they are those of the libssl that it uses.
    private static let functions: Functions? = {
        guard Libcurl.usesOpenSSL, let library = SystemLibrary("libcurl.so.4") else { return nil }
        return try? Functions(
            offer: library.require("SSL_CTX_set_alpn_protos"), control: library.require("SSL_CTX_ctrl"),
            selected: library.require("SSL_get0_alpn_selected"), setSocket: library.require("SSL_set_fd"),
            read: library.require("SSL_read"), write: library.require("SSL_write"),
            shutdownState: library.require("SSL_get_shutdown"), hasPending: library.require("SSL_has_pending"),
            retain: library.require("SSL_up_ref"), release: library.require("SSL_free"))
    }()

    /// Each name follows its length (RFC 7301, section 3.1).
    private static let protocolNames: [UInt8] = Array("\u{2}h2\u{8}http/1.1".utf8)

    static var isAvailable: Bool { functions != nil }

    private let ssl: OpaquePointer
    private let functions: Functions

    /// Call it before `easy` connects.
    static func prepare(_ easy: EasyHandle, offersHTTP2: Bool) throws {
        guard isAvailable else { return }
        try easy.set(CURLOPT_SSL_ENABLE_ALPN, !offersHTTP2)
        // Any pointer stands for yes.
        try easy.set(CURLOPT_SSL_CTX_DATA, pointer: offersHTTP2 ? easy.pointer : nil)
        try easy.check(
            runnel_easy_set_tls_callback(easy.pointer) { _, context, offersHTTP2 in
                TLSSession.configure(OpaquePointer(context), offersHTTP2: offersHTTP2 != nil)
            })
    }

    /// libcurl tells where its session is only during a transfer, so call it from a callback.
    static func address(in easy: EasyHandle) -> OpaquePointer? { OpaquePointer(runnel_easy_get_tls(easy.pointer)) }

    /// Takes over the session of a connection that is still open.
    init?(at ssl: OpaquePointer, on socket: Int32) {
        // That drops libcurl's own way to the socket, whose functions it frees when it closes the connection.
        guard let functions = Self.functions, functions.setSocket(ssl, socket) == 1, functions.retain(ssl) == 1
        else { return nil }
        self.ssl = ssl
        self.functions = functions
    }

    deinit { functions.release(ssl) }

    var hasAgreedOnHTTP2: Bool {
        var name: UnsafePointer<UInt8>?
        var length: UInt32 = 0
        functions.selected(ssl, &name, &length)
        return UnsafeBufferPointer(start: name, count: Int(length)).elementsEqual("h2".utf8)
    }

    /// Whether it has read more from the socket than it has passed on.
    var holdsBytes: Bool { functions.hasPending(ssl) != 0 }

    /// As `recv`. An end that the server has not announced is a failure, since anyone on the way could have made it.
    func read(into buffer: UnsafeMutableRawBufferPointer) -> Int {
        errno = 0
        let count = functions.read(ssl, buffer.baseAddress, Int32(clamping: buffer.count))
        guard count <= 0 else { return Int(count) }
        return count == 0 && functions.shutdownState(ssl) & SSL_RECEIVED_SHUTDOWN != 0 ? 0 : -1
    }

    /// As `send`. A write that could not finish must be repeated with the same bytes.
    func write(_ bytes: UnsafeRawBufferPointer) -> Int {
        errno = 0
        let count = functions.write(ssl, bytes.baseAddress, Int32(clamping: bytes.count))
        return count > 0 ? Int(count) : -1
    }

    private static func configure(_ context: OpaquePointer?, offersHTTP2: Bool) -> CURLcode {
        // A ticket would call back into libcurl, outside any transfer. Each handshake is then a full one, as a new user's is.
        _ = functions?.control(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, nil)
        // Otherwise each record takes two system calls.
        _ = functions?.control(context, SSL_CTRL_SET_READ_AHEAD, 1, nil)
        guard offersHTTP2 else { return CURLE_OK }
        return functions?.offer(context, protocolNames, UInt32(protocolNames.count)) == 0
            ? CURLE_OK : CURLE_OUT_OF_MEMORY
    }
}
