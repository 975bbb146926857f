"""The back end: LLVM IR to Colossus assembly, one symbol at a time."""
