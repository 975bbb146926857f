// libc++'s headers need the C library's extensions, which clang turns on only for Linux targets.
#pragma once
#if defined(__cplusplus) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE 1
#endif
#include_next <features.h>
