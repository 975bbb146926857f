"""What the chip and its linker ask of code: frames, encodable operands, names and modes."""
