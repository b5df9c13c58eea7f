"""The CUDA target: the same loop kernels as PTX, and cuBLAS for matrix products."""
