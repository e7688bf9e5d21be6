// The part of libssl's ABI that Runnel uses. It is loaded at run time, so `NAME_function` is the type of `NAME`.
// `.ci/check-c-declarations` compares each line with the real header: keep one declaration to a line.
#pragma once

typedef struct ssl_st SSL;
typedef struct ssl_ctx_st SSL_CTX;

typedef int (*SSL_CTX_set_alpn_protos_function)(SSL_CTX *context, const unsigned char *names, unsigned int length);
typedef long (*SSL_CTX_ctrl_function)(SSL_CTX *context, int command, long number, void *pointer);
typedef void (*SSL_get0_alpn_selected_function)(const SSL *ssl, const unsigned char **name, unsigned int *length);
typedef int (*SSL_set_fd_function)(SSL *ssl, int socket);
typedef int (*SSL_read_function)(SSL *ssl, void *buffer, int count);
typedef int (*SSL_write_function)(SSL *ssl, const void *bytes, int count);
typedef int (*SSL_get_shutdown_function)(const SSL *ssl);
typedef int (*SSL_has_pending_function)(const SSL *ssl);
typedef int (*SSL_up_ref_function)(SSL *ssl);
typedef void (*SSL_free_function)(SSL *ssl);

static const int SSL_CTRL_SET_READ_AHEAD = 41;
static const int SSL_CTRL_SET_SESS_CACHE_MODE = 44;
static const long SSL_SESS_CACHE_OFF = 0;
static const int SSL_RECEIVED_SHUTDOWN = 2;
