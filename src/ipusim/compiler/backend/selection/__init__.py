"""Instruction selection: a function's LLVM IR becomes machine IR in SSA form."""
