// The part of libidn2's ABI that Runnel uses. It is loaded at run time, so `NAME_function` is the type of `NAME`.
// `.ci/check-c-declarations` compares each line with the real header: keep one declaration to a line.
#pragma once

typedef int (*idn2_to_ascii_8z_function)(const char *name, char **ascii, int flags);
typedef void (*idn2_free_function)(void *pointer);

static const int IDN2_OK = 0;
static const int IDN2_NFC_INPUT = 1;
static const int IDN2_TRANSITIONAL = 4;
static const int IDN2_NONTRANSITIONAL = 8;
