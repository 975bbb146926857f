// Comes before every C and C++ file: popc knows these names without an #include.
#pragma once
#pragma clang system_header

#include <ipusim/types.h>
#if __has_include(<ipu_builtins.h>)
#include <ipu_builtins.h>
#endif
