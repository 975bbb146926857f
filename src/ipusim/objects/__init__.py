"""Object files, vertex declarations and the linker."""
