"""What each instruction does: one short function for each mnemonic, which emits LLVM IR."""
