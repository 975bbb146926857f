"""Bounds on what one file may ask of the assembler, so that a runaway is refused quickly."""

MACRO_DEPTH = 100  # Macros and repetitions inside each other.
EXPANDED_STATEMENTS = 400_000  # Made by macros and repetitions together.
EXPANDED_CHARACTERS = 16_000_000
STATEMENT_CHARACTERS = 65_536  # Of one statement after substitution.
EXPRESSION_DEPTH = 64  # Parentheses and prefix operators; also operators and symbols left for later.
RESERVED_BYTES = 16 << 20  # By `.space`, `.fill`, `.align` and their kin together.
ALIGNMENT = 1 << 19
