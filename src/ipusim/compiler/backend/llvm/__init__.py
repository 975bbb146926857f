"""Reading the textual IR that clang writes."""
