// A C target needs one source file.
#include "libcrypto.h"
