"""The sanitizer's probe, with its shadows of registers and memory."""
