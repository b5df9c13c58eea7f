"""Programs as graphs of operator calls, to rewrite, save and run without their Python."""

from rushlight.export._capture import export
from rushlight.export._cond import cond
from rushlight.export._reading import load
from rushlight.export._writing import save
from rushlight.export.decomp_utils import CustomDecompTable, default_decompositions
from rushlight.export.dynamic_shapes import Dim, dims
from rushlight.export.exported_program import ExportedProgram
from rushlight.export.graph_signature import ExportGraphSignature
from rushlight.utils._pytree import register_dataclass

__all__ = [
    "CustomDecompTable", "Dim", "ExportGraphSignature", "ExportedProgram", "cond",
    "default_decompositions", "dims", "export", "load", "register_dataclass", "save",
]  # fmt: skip
