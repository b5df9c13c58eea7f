"""Extensions in C++, which are unsupported. Libraries look here for a toolkit, and find none."""

from rushlight._compat import unsupported

unsupported.add_to(__name__)
CUDA_HOME = ROCM_HOME = None
