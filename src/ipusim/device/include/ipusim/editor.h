// Comes before a file in an editor, whose clang knows neither the IPU's registers nor its instructions.
#pragma once
#pragma clang system_header

#define asm(...)
#define __asm(...)
#define __asm__(...)
// These follow `asm`, which then stays a keyword.
#define volatile(...) ("")
#define __volatile(...) ("")
#define __volatile__(...) ("")
