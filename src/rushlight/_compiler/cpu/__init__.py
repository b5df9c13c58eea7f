"""The CPU target: LLVM IR for kernels, and the runtime that calls them."""
