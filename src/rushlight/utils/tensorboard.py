"""Logs for TensorBoard, written by tensorboardX."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from rushlight._core.extras import require
from rushlight._core.tensor import Tensor
from rushlight.utils._pytree import tree_map_only

_writers = require("tensorboardX")
FileWriter, RecordWriter = _writers.FileWriter, _writers.RecordWriter


class SummaryWriter(_writers.SummaryWriter):  # type: ignore[name-defined]
    """Writes scalars, histograms, images and text to event files in `log_dir`."""

    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        folder = log_dir and str(log_dir)
        super().__init__(folder, comment, purge_step, max_queue, flush_secs, filename_suffix)
        self.log_dir = self.logdir

    def get_logdir(self) -> str:
        """Return the folder that is written to."""
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Record a number. It is kept in single precision."""
        if double_precision:
            raise NotImplementedError("add_scalar(double_precision=True) is unsupported")
        super().add_scalar(tag, scalar_value, global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: Any = None,
        run_name: str | None = None,
        global_step: int | None = None,
    ) -> None:
        """Record the settings of a run, and its results."""
        if hparam_domain_discrete:
            raise NotImplementedError("add_hparams(hparam_domain_discrete=...) is unsupported")
        super().add_hparams(hparam_dict, metric_dict, run_name, global_step)

    def add_graph(self, *args: Any, **kwargs: Any) -> None:
        """Unsupported."""
        raise NotImplementedError("SummaryWriter.add_graph is unsupported")


def _array(tensor: Tensor) -> Any:
    is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.float() if is_narrow else tensor).numpy(force=True)


def _with_arrays(add: Callable[..., Any]) -> Callable[..., Any]:
    """tensorboardX knows tensors by the name of their class, so it is given arrays."""

    @functools.wraps(add)
    def converting(self: SummaryWriter, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = tree_map_only(Tensor, _array, (args, kwargs))
        return add(self, *args, **kwargs)

    return converting


for _name in dir(SummaryWriter):
    if _name.startswith("add_"):
        setattr(SummaryWriter, _name, _with_arrays(getattr(SummaryWriter, _name)))
