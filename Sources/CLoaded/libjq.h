// The part of libjq's ABI that Runnel uses. It is loaded at run time, so `NAME_function` is the type of `NAME`.
// `.ci/check-c-declarations` compares each line with the real header: keep one declaration to a line.
#pragma once

typedef struct jq_state jq_state;
typedef unsigned int jv_kind;
typedef struct { unsigned char kind_flags; unsigned char pad_; unsigned short offset; int size; union { void *ptr; double number; } u; } jv;
typedef void (*jq_msg_cb)(void *, jv);
typedef jv (*jq_input_cb)(jq_state *, void *);

typedef jq_state *(*jq_init_function)(void);
typedef void (*jq_teardown_function)(jq_state **);
typedef void (*jq_set_error_cb_function)(jq_state *, jq_msg_cb, void *);
typedef void (*jq_set_input_cb_function)(jq_state *, jq_input_cb, void *);
typedef void (*jq_set_debug_cb_function)(jq_state *, jq_msg_cb, void *);
typedef void (*jq_set_attrs_function)(jq_state *, jv);
typedef int (*jq_compile_function)(jq_state *, const char *);
typedef void (*jq_start_function)(jq_state *, jv, int);
typedef jv (*jq_next_function)(jq_state *);
typedef int (*jq_halted_function)(jq_state *);
typedef jv (*jq_get_error_message_function)(jq_state *);
typedef jv_kind (*jv_get_kind_function)(jv);
typedef jv (*jv_copy_function)(jv);
typedef void (*jv_free_function)(jv);
typedef jv (*jv_invalid_get_msg_function)(jv);
typedef int (*jv_invalid_has_msg_function)(jv);
typedef jv (*jv_parse_sized_function)(const char *, int);
typedef const char *(*jv_string_value_function)(jv);
typedef int (*jv_string_length_bytes_function)(jv);
typedef jv (*jv_dump_string_function)(jv, int);

static const jv_kind JV_KIND_INVALID = 0;
static const jv_kind JV_KIND_NULL = 1;
static const jv_kind JV_KIND_FALSE = 2;
static const jv_kind JV_KIND_STRING = 5;
