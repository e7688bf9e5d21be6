import CLoaded
import RunnelSupport

/// The functions of the system's libjq. Each that takes a value releases it, except `copy`, `kind` and `stringStart`.
final class Libjq: Sendable {
    /// `nil` on a system without it.
    static let system: Libjq? = SystemLibrary("libjq.so.1").flatMap { try? Libjq($0) }

    let makeState: jq_init_function
    let freeState: jq_teardown_function
    let onError: jq_set_error_cb_function
    let onInput: jq_set_input_cb_function
    let onDebug: jq_set_debug_cb_function
    let setAttributes: jq_set_attrs_function
    let compile: jq_compile_function
    let start: jq_start_function
    let next: jq_next_function
    let hasHalted: jq_halted_function
    let haltMessage: jq_get_error_message_function
    let kind: jv_get_kind_function
    let copy: jv_copy_function
    let free: jv_free_function
    let hasMessage: jv_invalid_has_msg_function
    let message: jv_invalid_get_msg_function

    private let parse: jv_parse_sized_function
    private let stringStart: jv_string_value_function
    private let stringLength: jv_string_length_bytes_function
    private let dump: jv_dump_string_function

    private init(_ library: SystemLibrary) throws {
        makeState = try library.require("jq_init")
        freeState = try library.require("jq_teardown")
        onError = try library.require("jq_set_error_cb")
        onInput = try library.require("jq_set_input_cb")
        onDebug = try library.require("jq_set_debug_cb")
        setAttributes = try library.require("jq_set_attrs")
        compile = try library.require("jq_compile")
        start = try library.require("jq_start")
        next = try library.require("jq_next")
        hasHalted = try library.require("jq_halted")
        haltMessage = try library.require("jq_get_error_message")
        kind = try library.require("jv_get_kind")
        copy = try library.require("jv_copy")
        free = try library.require("jv_free")
        hasMessage = try library.require("jv_invalid_has_msg")
        message = try library.require("jv_invalid_get_msg")
        parse = try library.require("jv_parse_sized")
        stringStart = try library.require("jv_string_value")
        stringLength = try library.require("jv_string_length_bytes")
        dump = try library.require("jv_dump_string")
    }

    /// The value of JSON text, which is invalid if libjq cannot read it.
    func value(ofJSON text: UnsafeRawBufferPointer) -> jv {
        guard let start = text.assumingMemoryBound(to: CChar.self).baseAddress else { return parse("", 0) }
        return parse(start, Int32(clamping: text.count))
    }

    /// Lends a string as it is, and any other value as one line of JSON. It releases `value`.
    func withText<Result>(of value: jv, _ body: (UnsafeRawBufferPointer) throws -> Result) rethrows -> Result {
        let text = kind(value) == JV_KIND_STRING ? value : dump(value, 0)
        defer { free(text) }
        return try body(UnsafeRawBufferPointer(start: stringStart(text), count: Int(stringLength(copy(text)))))
    }
}
