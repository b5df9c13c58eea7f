"""A softmax over very many classes that spends little on the rare ones."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.nn.modules.container import ModuleList, Sequential
from rushlight.nn.modules.linear import Linear
from rushlight.nn.modules.module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """The adaptive softmax of Grave and others (2017), for classes sorted by falling frequency.

    The head scores the classes below the first cutoff, and each later cluster as a whole. Each
    cluster is scored through a projection that is `div_value` times narrower than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.cutoffs = [*cutoffs, n_classes]
        is_rising = all(a < b and a == int(a) for a, b in itertools.pairwise([0, *self.cutoffs]))
        if len(self.cutoffs) < 2 or not is_rising:
            raise ValueError(
                f"cutoffs should be rising integers between 1 and n_classes-1, got {list(cutoffs)}"
            )
        self.in_features, self.n_classes = in_features, n_classes
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = self.cutoffs[0], len(self.cutoffs) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (start, end) in enumerate(itertools.pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**depth)
            sizes = (in_features, width), (width, end - start)
            self.tail.append(Sequential(*(Linear(*size, False, device, dtype) for size in sizes)))

    def reset_parameters(self) -> None:
        """Draw the weights of the head and of every cluster again."""
        for layer in (self.head, *itertools.chain(*self.tail)):
            layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        if target_.ndim > 1 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(
                f"expected an input of (N, features) and a target of (N), or no batch dimension, "
                f"got {list(input_.shape)} and {list(target_.shape)}"
            )
        inputs, targets = input_.reshape(-1, self.in_features), target_.reshape(-1)
        if ((targets < 0) | (targets >= self.n_classes)).any():
            raise RuntimeError(
                f"Target values should be in [0, {self.n_classes - 1}], but values in range "
                f"[{targets.min().item()}, {targets.max().item()}] were found"
            )
        in_head, within = targets.clone(), inputs.new_zeros(len(targets))
        for cluster, (start, end) in enumerate(itertools.pairwise(self.cutoffs)):
            rows = ((targets >= start) & (targets < end)).nonzero().squeeze(1)
            if len(rows):
                in_head[rows] = self.shortlist_size + cluster
                scores = _log_probability(self.tail[cluster](inputs[rows]), targets[rows] - start)
                within = within.index_copy(0, rows, scores.to(within.dtype))
        output = (within + _log_probability(self.head(inputs), in_head)).view(target_.shape)
        return _ASMoutput(output, -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """Return the log-probability of every class."""
        head = self.head(input).log_softmax(1)
        parts = [head[:, : self.shortlist_size]]
        for column, cluster in enumerate(self.tail, self.shortlist_size):
            parts.append(cluster(input).log_softmax(1) + head[:, column, None])
        return rushlight.cat(parts, 1)

    def predict(self, input: Tensor) -> Tensor:
        """Return the likeliest class. Clusters are scored only for rows where one leads."""
        best = self.head(input).argmax(1)
        unsure = best >= self.shortlist_size
        best[unsure] = self.log_prob(input[unsure]).argmax(1)
        return best


def _log_probability(logits: Tensor, classes: Tensor) -> Tensor:
    return logits.log_softmax(1).gather(1, classes.unsqueeze(1)).squeeze(1)
