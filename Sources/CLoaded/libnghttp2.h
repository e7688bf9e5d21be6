// The part of libnghttp2's ABI that Runnel uses. It is loaded at run time, so `NAME_function` is the type of `NAME`.
// `.ci/check-c-declarations` compares each line with the real header: keep one declaration to a line.
#pragma once
#include <stdint.h>
#include <sys/types.h>

typedef struct nghttp2_session nghttp2_session;
typedef struct nghttp2_session_callbacks nghttp2_session_callbacks;
typedef unsigned int nghttp2_settings_id;

typedef struct { uint8_t *name; uint8_t *value; size_t namelen; size_t valuelen; uint8_t flags; } nghttp2_nv;
typedef struct { size_t length; int32_t stream_id; uint8_t type; uint8_t flags; uint8_t reserved; } nghttp2_frame_hd;
typedef struct { int32_t settings_id; uint32_t value; } nghttp2_settings_entry;
typedef struct { int32_t stream_id; int32_t weight; uint8_t exclusive; } nghttp2_priority_spec;
typedef union { int fd; void *ptr; } nghttp2_data_source;
// Only its first member is declared, so it is used only through a pointer.
typedef union { nghttp2_frame_hd hd; } nghttp2_frame;

typedef ssize_t (*nghttp2_data_source_read_callback)(nghttp2_session *, int32_t, uint8_t *, size_t, uint32_t *, nghttp2_data_source *, void *);
typedef int (*nghttp2_on_begin_headers_callback)(nghttp2_session *, const nghttp2_frame *, void *);
typedef int (*nghttp2_on_header_callback)(nghttp2_session *, const nghttp2_frame *, const uint8_t *, size_t, const uint8_t *, size_t, uint8_t, void *);
typedef int (*nghttp2_on_frame_recv_callback)(nghttp2_session *, const nghttp2_frame *, void *);
typedef int (*nghttp2_on_data_chunk_recv_callback)(nghttp2_session *, uint8_t, int32_t, const uint8_t *, size_t, void *);
typedef int (*nghttp2_on_stream_close_callback)(nghttp2_session *, int32_t, uint32_t, void *);

typedef struct { nghttp2_data_source source; nghttp2_data_source_read_callback read_callback; } nghttp2_data_provider;

typedef int (*nghttp2_session_callbacks_new_function)(nghttp2_session_callbacks **);
typedef void (*nghttp2_session_callbacks_del_function)(nghttp2_session_callbacks *);
typedef void (*nghttp2_session_callbacks_set_on_begin_headers_callback_function)(nghttp2_session_callbacks *, nghttp2_on_begin_headers_callback);
typedef void (*nghttp2_session_callbacks_set_on_header_callback_function)(nghttp2_session_callbacks *, nghttp2_on_header_callback);
typedef void (*nghttp2_session_callbacks_set_on_frame_recv_callback_function)(nghttp2_session_callbacks *, nghttp2_on_frame_recv_callback);
typedef void (*nghttp2_session_callbacks_set_on_data_chunk_recv_callback_function)(nghttp2_session_callbacks *, nghttp2_on_data_chunk_recv_callback);
typedef void (*nghttp2_session_callbacks_set_on_stream_close_callback_function)(nghttp2_session_callbacks *, nghttp2_on_stream_close_callback);
typedef int (*nghttp2_session_client_new_function)(nghttp2_session **, const nghttp2_session_callbacks *, void *);
typedef void (*nghttp2_session_del_function)(nghttp2_session *);
typedef ssize_t (*nghttp2_session_mem_recv_function)(nghttp2_session *, const uint8_t *, size_t);
typedef ssize_t (*nghttp2_session_mem_send_function)(nghttp2_session *, const uint8_t **);
typedef int (*nghttp2_session_want_read_function)(nghttp2_session *);
typedef void *(*nghttp2_session_get_stream_user_data_function)(nghttp2_session *, int32_t);
typedef uint32_t (*nghttp2_session_get_remote_settings_function)(nghttp2_session *, nghttp2_settings_id);
typedef int (*nghttp2_session_set_local_window_size_function)(nghttp2_session *, uint8_t, int32_t, int32_t);
typedef int (*nghttp2_submit_settings_function)(nghttp2_session *, uint8_t, const nghttp2_settings_entry *, size_t);
typedef int32_t (*nghttp2_submit_request_function)(nghttp2_session *, const nghttp2_priority_spec *, const nghttp2_nv *, size_t, const nghttp2_data_provider *, void *);
typedef int (*nghttp2_submit_rst_stream_function)(nghttp2_session *, uint8_t, int32_t, uint32_t);
typedef const char *(*nghttp2_http2_strerror_function)(uint32_t);

static const uint8_t NGHTTP2_DATA = 0;
static const uint8_t NGHTTP2_HEADERS = 1;
static const uint8_t NGHTTP2_SETTINGS = 4;
static const uint8_t NGHTTP2_GOAWAY = 7;
static const uint8_t NGHTTP2_FLAG_END_STREAM = 1;
static const uint32_t NGHTTP2_DATA_FLAG_EOF = 1;
static const uint32_t NGHTTP2_REFUSED_STREAM = 7;
static const uint32_t NGHTTP2_CANCEL = 8;
static const int32_t NGHTTP2_SETTINGS_ENABLE_PUSH = 2;
static const int32_t NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS = 3;
static const int32_t NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE = 4;
