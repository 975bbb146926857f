"""The parts of the sanitizer, the profiler and the debugger that run inside generated code."""
