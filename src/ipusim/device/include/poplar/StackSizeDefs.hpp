// Declares how much stack a function needs, where the compiler cannot tell.
// DEF_STACK_USAGE includes what its callees need; DEF_STACK_SIZE_OWN does not.
#pragma once

#ifdef __ASSEMBLER__

#define FUNCTION_IS_WORKER "ax"
#define FUNCTION_IS_SUPERVISOR "ax"

// `function` may also name a section.
.macro DEF_STACK_USAGE bytes function
  .stack_usage \function, \bytes, total
.endm

.macro DEF_STACK_SIZE_OWN bytes function
  .stack_usage \function, \bytes, own
.endm

// Calls through pointers need no list of targets: such code gets the default stack.
.macro DEF_FUNC_CALL_PTRS functions:vararg
.endm

#else

#define __IPUSIM_JOIN_(a, b) a##b
#define __IPUSIM_JOIN(a, b) __IPUSIM_JOIN_(a, b)

// The front end reads these records from the compiled file. `function` is a symbol, with or without quotes.
#define __IPUSIM_STACK(kind, bytes, function)                                              \
  static const struct {                                                                    \
    unsigned size;                                                                         \
    char symbol[sizeof(#function)];                                                        \
  } __IPUSIM_JOIN(__ipusim_stack_##kind##_, __COUNTER__) __attribute__((used)) = {(unsigned)(bytes), #function};

#define DEF_STACK_USAGE(bytes, function) __IPUSIM_STACK(total, bytes, function)
#define DEF_STACK_SIZE_OWN(bytes, function) __IPUSIM_STACK(own, bytes, function)
#define DEF_FUNC_CALL_PTRS(...)

#endif
