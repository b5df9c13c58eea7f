"""Descriptions of this build, for bug reports."""

import llvmlite
import numpy as np

import rushlight


def show() -> str:
    """Return the libraries that rushlight runs on."""
    return f"rushlight on NumPy {np.__version__} and llvmlite {llvmlite.__version__}\n"


def parallel_info() -> str:
    """Return the number of threads."""
    return f"get_num_threads() : {rushlight.get_num_threads()}\n"
