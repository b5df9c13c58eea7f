"""What both targets share: writing LLVM IR, the scalar operations in it, and compiling it."""
