// Opens a routine that uses no stack. It has a section to itself, so it is linked only if it is called.
.macro LEAF name
  .section .text.\name, "ax"
  .globl \name
  .type \name, @function
  .stack_usage \name, 0, total
  .align 4
\name:
.endm

.macro END name
  .size \name, . - \name
.endm
