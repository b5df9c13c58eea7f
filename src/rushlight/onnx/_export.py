"""`onnx.export`: trace, expand what ONNX has no operator for, and translate the rest."""

from __future__ import annotations

import copy
import os
import tempfile
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight._core import pytree
from rushlight._core.extras import require
from rushlight._core.tensor import Tensor
from rushlight.serialization import _files

OLDEST_OPSET, DEFAULT_OPSET = 18, 20
_LARGEST_MESSAGE = 2**31 - 2**20  # What protobuf can hold.


class _Status(threading.local):
    exporting = False


_status = _Status()


def is_in_onnx_export() -> bool:
    """Whether `torch.onnx.export` is running on this thread."""
    return _status.exporting


def _save_with_data_file(proto: Any, destination: Any) -> None:
    """Write the weights to `<destination>.data`, and replace no file until both are complete."""
    onnx, model = require("onnx"), copy.deepcopy(proto)  # Saving takes the weights out of it.
    folder, name = os.path.split(os.path.abspath(destination))
    # The library writes in place, and appends to a file of weights that is already there.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as drafts:
        options = {"save_as_external_data": True, "location": f"{name}.data"}
        onnx.save(model, os.path.join(drafts, name), **options)
        names = sorted(os.listdir(drafts), reverse=True)  # The weights go first.
        moves = [(os.path.join(drafts, each), os.path.join(folder, each)) for each in names]
        for draft, path in moves:
            with open(draft, "r+b") as file:
                _files.sync_before_replacing(file, path)
        for draft, path in moves:
            os.replace(draft, path)


class ONNXProgram:
    """An ONNX model, and the exported program that it was translated from."""

    def __init__(self, model_proto: Any, exported_program: Any) -> None:
        self.model_proto, self.exported_program = model_proto, exported_program
        self._session: Any = None

    def save(self, destination: Any, *, external_data: bool | None = None) -> None:
        """Write the model. Its weights go to a second file if asked, or if they would not fit."""
        size = sum(len(weight.raw_data) for weight in self.model_proto.graph.initializer)
        if external_data or size > _LARGEST_MESSAGE:
            _save_with_data_file(self.model_proto, destination)
        else:
            with _files.writing(destination) as file:
                file.write(self.model_proto.SerializeToString())

    def __call__(self, *args: Any, **kwargs: Any) -> list[Tensor]:
        """Run the model in onnxruntime."""
        if self._session is None:
            self._session = require("onnxruntime").InferenceSession(
                self.model_proto.SerializeToString()
            )
        leaves = self.exported_program.call_spec.in_spec.flatten_up_to((args, kwargs))
        arrays = [leaf.numpy(force=True) for leaf in leaves if isinstance(leaf, Tensor)]
        names = [each.name for each in self.model_proto.graph.input]
        return list(map(rushlight.from_numpy, self._session.run(None, dict(zip(names, arrays)))))


def _from_axes(axes: dict[str, Any], names: Sequence[str], example: Any) -> tuple[Any, ...]:
    """Return the `dynamic_shapes` that the older `dynamic_axes` stands for."""
    remaining = iter(names)

    def declared(leaf: Any) -> Any:
        dims = axes.get(next(remaining, ""), ()) if isinstance(leaf, Tensor) else ()
        labels = dims if isinstance(dims, dict) else dict.fromkeys(dims)
        return {
            dim: rushlight.export.dynamic_shapes.loose(label) for dim, label in labels.items()
        } or None

    return tuple(pytree.tree_map(declared, each) for each in (*example[0], *example[1].values()))


def export(
    model: Any,
    args: Any = (),
    f: Any = None,
    *,
    kwargs: dict[str, Any] | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamic_shapes: Any = None,
    dynamic_axes: dict[str, Any] | None = None,
    export_params: bool = True,
    dynamo: bool = True,
    external_data: bool = True,
    verbose: bool | None = None,
    optimize: bool = True,
    do_constant_folding: bool = True,
) -> ONNXProgram:
    """Translate a module or an `ExportedProgram` to ONNX, and write that to `f` if it is given.

    Weights stay in the one file while they fit. Optimisation is left to the runtime.
    """
    from rushlight.onnx import _model  # It needs the onnx package.

    if not export_params:
        raise NotImplementedError("export_params=False is not supported")
    if (opset := opset_version or DEFAULT_OPSET) < OLDEST_OPSET:
        warnings.warn(
            f"opset {opset} is not supported, so the model has opset {OLDEST_OPSET}", stacklevel=2
        )
    program = model
    if not isinstance(model, rushlight.export.ExportedProgram):
        example = (args,) if isinstance(args, Tensor) else tuple(args), kwargs or {}
        if dynamic_axes and dynamic_shapes is None:
            dynamic_shapes = _from_axes(dynamic_axes, input_names or (), example)
        modes = {module: module.training for module in model.modules()}
        _status.exporting = True
        try:
            # Only the older exporter puts the model in evaluation mode.
            program = rushlight.export.export(
                model if dynamo else model.eval(), *example, dynamic_shapes=dynamic_shapes
            )
        finally:
            _status.exporting = False
            for module, training in modes.items():
                module.training = training
    proto = _model.translate(
        program, input_names or (), output_names or (), max(opset, OLDEST_OPSET)
    )
    result = ONNXProgram(proto, program)
    if f is not None:
        result.save(f)
    return result
