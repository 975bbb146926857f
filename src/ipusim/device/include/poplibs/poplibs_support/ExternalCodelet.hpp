// Lets a vertex class say that its code is written in assembly, as codelets taken from PopLibs do.
#pragma once

#ifndef POPLIBS_DISABLE_ASM_CODELETS
#define ASM_CODELETS_ENABLED true
#else
#define ASM_CODELETS_ENABLED false
#endif

#define EXTERNAL_CODELET ASM_CODELETS_ENABLED
#define IS_EXTERNAL_CODELET(...) static const bool isExternalCodelet = EXTERNAL_CODELET && (__VA_ARGS__)
