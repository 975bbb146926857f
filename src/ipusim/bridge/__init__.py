"""The child process that serves a C++ host program: it compiles and runs what libpoplar has built."""
