// The part of libpsl's ABI that Runnel uses. It is loaded at run time, so `NAME_function` is the type of `NAME`.
// `.ci/check-c-declarations` compares each line with the real header: keep one declaration to a line.
#pragma once

typedef struct psl_ctx_st psl_ctx_t;

typedef psl_ctx_t *(*psl_latest_function)(const char *path);
typedef int (*psl_is_public_suffix_function)(const psl_ctx_t *list, const char *domain);
typedef int (*psl_is_cookie_domain_acceptable_function)(const psl_ctx_t *list, const char *host, const char *domain);
