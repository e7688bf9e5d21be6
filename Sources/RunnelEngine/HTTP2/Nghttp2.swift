import CLoaded
import RunnelCore

/// The functions of the system's libnghttp2.
final class Nghttp2: Sendable {
    /// `nil` on a system without it.
    static let system: Nghttp2? = SystemLibrary("libnghttp2.so.14").flatMap { try? Nghttp2($0) }

    let makeCallbacks: nghttp2_session_callbacks_new_function
    let freeCallbacks: nghttp2_session_callbacks_del_function
    let onBeginHeaders: nghttp2_session_callbacks_set_on_begin_headers_callback_function
    let onHeader: nghttp2_session_callbacks_set_on_header_callback_function
    let onFrame: nghttp2_session_callbacks_set_on_frame_recv_callback_function
    let onData: nghttp2_session_callbacks_set_on_data_chunk_recv_callback_function
    let onClose: nghttp2_session_callbacks_set_on_stream_close_callback_function
    let makeSession: nghttp2_session_client_new_function
    let freeSession: nghttp2_session_del_function
    let receive: nghttp2_session_mem_recv_function
    let send: nghttp2_session_mem_send_function
    let wantsRead: nghttp2_session_want_read_function
    let streamData: nghttp2_session_get_stream_user_data_function
    let remoteSetting: nghttp2_session_get_remote_settings_function
    let setWindow: nghttp2_session_set_local_window_size_function
    let submitSettings: nghttp2_submit_settings_function
    let submitRequest: nghttp2_submit_request_function
    let submitReset: nghttp2_submit_rst_stream_function
    let errorName: nghttp2_http2_strerror_function

    private init(_ library: SystemLibrary) throws {
        makeCallbacks = try library.require("nghttp2_session_callbacks_new")
        freeCallbacks = try library.require("nghttp2_session_callbacks_del")
        onBeginHeaders = try library.require("nghttp2_session_callbacks_set_on_begin_headers_callback")
        onHeader = try library.require("nghttp2_session_callbacks_set_on_header_callback")
        onFrame = try library.require("nghttp2_session_callbacks_set_on_frame_recv_callback")
        onData = try library.require("nghttp2_session_callbacks_set_on_data_chunk_recv_callback")
        onClose = try library.require("nghttp2_session_callbacks_set_on_stream_close_callback")
        makeSession = try library.require("nghttp2_session_client_new")
        freeSession = try library.require("nghttp2_session_del")
        receive = try library.require("nghttp2_session_mem_recv")
        send = try library.require("nghttp2_session_mem_send")
        wantsRead = try library.require("nghttp2_session_want_read")
        streamData = try library.require("nghttp2_session_get_stream_user_data")
        remoteSetting = try library.require("nghttp2_session_get_remote_settings")
        setWindow = try library.require("nghttp2_session_set_local_window_size")
        submitSettings = try library.require("nghttp2_submit_settings")
        submitRequest = try library.require("nghttp2_submit_request")
        submitReset = try library.require("nghttp2_submit_rst_stream")
        errorName = try library.require("nghttp2_http2_strerror")
    }
}
