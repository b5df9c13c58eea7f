"""What the sweep times, and the files that carry an operator's inputs to both libraries."""

import dataclasses
import functools
import json
import math
from collections.abc import Callable

import numpy as np
import torch


@dataclasses.dataclass
class Case:
    name: str
    size: str
    inputs: str  # A description, for the report.
    elements: int  # Of its largest tensor, which decides how long it is warmed.
    prepare: Callable  # Returns the call to time.


@dataclasses.dataclass
class Drawn:
    """A tensor of uniform values, drawn when it is needed so that the files stay small."""

    shape: tuple
    dtype: torch.dtype = torch.float32
    low: float = -1.0
    high: float = 1.0

    def numel(self):
        return math.prod(self.shape)

    def draw(self, rng):
        if self.dtype.is_complex:
            values = rng.uniform(self.low, self.high, (*self.shape, 2)).view(complex)[..., 0]
        elif self.dtype.is_floating_point:
            values = rng.uniform(self.low, self.high, self.shape)
        else:
            values = rng.integers(self.low, self.high, self.shape)
        return torch.from_numpy(np.asarray(values)).to(self.dtype)


def map_leaves(function, value):
    if type(value) in (tuple, list):
        return type(value)(map_leaves(function, item) for item in value)
    if type(value) is dict:
        return {key: map_leaves(function, item) for key, item in value.items()}
    return function(value)


def bind(path, args, kwargs):
    """The call of the function or property with this dotted name, on tensors drawn now."""
    rng = np.random.default_rng(0)

    def made(value):
        if type(value) is functools.partial:
            return value()
        return value.draw(rng) if type(value) is Drawn else value

    args, kwargs = map_leaves(made, (args, kwargs))
    function = functools.reduce(getattr, path.split("."), torch)
    return functools.partial(function if callable(function) else function.__get__, *args, **kwargs)


def index_of(folder):
    """For the name of each file in the folder, the fields of its case."""
    path = folder / "index.json"
    return json.loads(path.read_text()) if path.exists() else {}


def saved_in(folder):
    def prepare(file):
        return bind(*torch.load(folder / file, weights_only=False))

    return [Case(*row, functools.partial(prepare, file)) for file, row in index_of(folder).items()]
