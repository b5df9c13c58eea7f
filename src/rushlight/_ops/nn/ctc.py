"""Connectionist temporal classification: the likelihood of a sequence over all its alignments.

A target of length `n` has `2 * n + 1` states: its labels, with blanks between and around them.
The kernels step through time, and treat every state of every sample at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor, wrap
from rushlight._ops.declare import composite, primitive
from rushlight._ops.nn.loss_family import MEAN, reduced

_ARGUMENTS = "Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths"


def _check_lengths(name: str, lengths: np.ndarray, limit: int) -> None:
    outside = lengths[(lengths < 0) | (lengths > limit)]
    if outside.size:
        raise RuntimeError(f"Expected {name} to be from 0 to {limit}, but got value {outside[0]}")


def _states(targets: np.ndarray, lengths: np.ndarray, blank: int, classes: int) -> np.ndarray:
    """Return the class of each sample's states, padded with blanks."""
    _check_lengths("target_lengths", lengths, targets.shape[-1])
    used = np.arange(lengths.max()) < lengths[:, None]
    if targets.ndim == 1 and len(targets) != lengths.sum():
        raise RuntimeError(f"Expected {lengths.sum()} concatenated targets, got {len(targets)}")
    states = np.full((len(lengths), 2 * used.shape[1] + 1), blank)
    states[:, 1::2][used] = targets if targets.ndim == 1 else targets[:, : used.shape[1]][used]
    _check_lengths("targets", states, classes - 1)
    return states


def _arrivals(emissions: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Return the log-probability of reaching each state at each time, before it emits.

    There is one more time than in `emissions`, for what follows the last.
    """
    steps, batch, count = emissions.shape
    # Two impossible states go before each sample's, so that a step is one pass over all samples.
    emitted = np.zeros((steps, batch, 2 + count), emissions.dtype)
    emitted[..., 2:] = emissions
    arrivals = np.full((steps + 1, batch, 2 + count), -np.inf, emissions.dtype)
    arrivals[0, :, 2:4] = 0
    may_skip = np.full_like(arrivals[0], -np.inf)
    may_skip[:, 4:][states[:, 2:] != states[:, :-2]] = 0
    may_skip, lowest = may_skip.ravel()[2:], np.finfo(emissions.dtype).min
    here, ways = np.empty_like(emitted[0]).ravel(), np.empty((3, len(may_skip)), emitted.dtype)
    rows, gaps = arrivals.reshape(steps + 1, -1), here.reshape(batch, -1)[:, :2]
    stay, advance, two_back = here[2:], here[1:-1], here[:-2]
    (first, second, third), floor = ways, np.full_like(stay, lowest)
    # Terms this small vanish in the sum, and `exp` is slow on smaller ones.
    negligible = np.full_like(ways, -60)
    for before, step, after in zip(rows, emitted.reshape(steps, -1), rows[1:, 2:]):
        np.add(before, step, here)
        gaps.fill(-np.inf)  # Not even a NaN may pass from one sample to the next.
        skip = two_back + may_skip
        peak = np.maximum(np.maximum(stay, advance), skip)
        shift = np.maximum(peak, floor)
        for way, term in ((stay, first), (advance, second), (skip, third)):
            np.subtract(way, shift, term)
        np.exp(np.maximum(ways, negligible, out=ways), ways)
        np.add(np.log(first + second + third), peak, after)
    return arrivals[..., 2:]


def _forward(
    log_probs: np.ndarray, targets: np.ndarray, times: np.ndarray, lengths: np.ndarray, blank: int
) -> tuple[np.ndarray, ...]:
    """Return the states, their emissions and arrivals, and each sample's log-likelihood."""
    _check_lengths("input_lengths", times, len(log_probs))
    states = _states(targets, lengths, blank, log_probs.shape[2])
    steps, batch, classes = log_probs.shape
    emissions = log_probs.reshape(steps, -1).take(states + np.arange(batch)[:, None] * classes, 1)
    arrivals = _arrivals(emissions, states)
    # A path is complete if it could go on to the final blank.
    return states, emissions, arrivals, arrivals[times, np.arange(len(times)), 2 * lengths]


def _sample(make: Any) -> tuple[Any, ...]:
    targets = make(2, 2, dtype=dtypes.int64, low=1, high=3)
    return make(5, 2, 3).log_softmax(2), targets, aten.arange(4, 6), aten.arange(1, 3)


@primitive(
    f"_ctc_likelihood({_ARGUMENTS}, int blank) -> Tensor",
    variants="",
    constant="targets input_lengths target_lengths",
    tags="data_dependent_output",  # It checks values, so `compile` must run it at its own line.
    samples=lambda make: [(*_sample(make), 0)],
)
def likelihood(log_probs: Spec, targets: Spec, times: Spec, lengths: Spec, blank: int) -> Spec:
    """Return the log-likelihood of each sample's target."""
    if log_probs.dtype not in (dtypes.float32, dtypes.float64):
        raise NotImplementedError(f"not implemented for {log_probs.dtype}")
    if log_probs.ndim != 3 or not log_probs.numel:
        raise RuntimeError(f"log_probs must be a non-empty (T, N, C) tensor, got {log_probs}")
    _, batch, classes = log_probs.shape
    if not 0 <= blank < classes:
        raise RuntimeError(f"blank must be in label range 0 to {classes - 1}, got {blank}")
    if times.numel != batch or lengths.numel != batch:
        raise RuntimeError(f"the lengths must be of size batch_size {batch}: {times}, {lengths}")
    if targets.ndim != 1 and targets.shape[:-1] != (batch,):
        raise RuntimeError(f"targets must be 1-D or have {batch} rows, got {targets}")
    return log_probs.new((batch,))


likelihood.kernel(lambda *arrays: _forward(*arrays)[-1])


@primitive(
    f"_ctc_occupancy({_ARGUMENTS}, int blank) -> Tensor",
    variants="",
    constant="targets input_lengths target_lengths",
    samples=lambda make: [(*_sample(make), 0)],
)
def occupancy(log_probs: Spec, *_: Any) -> Spec:
    """Return the probability of each class at each time, given the target."""
    return log_probs.new()


@occupancy.kernel
def _occupancy(
    log_probs: np.ndarray, targets: np.ndarray, times: np.ndarray, lengths: np.ndarray, blank: int
) -> np.ndarray:
    states, emissions, arrivals, total = _forward(log_probs, targets, times, lengths, blank)
    steps, batch, classes = log_probs.shape
    # What follows a state is what precedes it once each sample's times and states are mirrored.
    time, sample = np.arange(steps)[:, None, None], np.arange(batch)[:, None]
    mirrored_time = times[:, None] - 1 - time
    mirrored_state = 2 * lengths[:, None] - np.arange(states.shape[1])
    mirror = (mirrored_time % steps, sample, mirrored_state)
    departures = _arrivals(emissions[mirror], states[sample, mirrored_state])[mirror]
    shares = np.exp(arrivals[:-1] + emissions + departures - total[:, None])
    shares = np.where((mirrored_time >= 0) & (mirrored_state >= 0), shares, 0)
    cells = (time * batch + sample) * classes + states
    return np.bincount(cells.ravel(), shares.ravel(), log_probs.size).reshape(log_probs.shape)


@likelihood.derivative("log_probs")
def _likelihood_gradient(
    grad: Tensor,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: int,
) -> Tensor:
    # As in PyTorch, this is the gradient along the distributions that sum to 1: it differs from
    # the plain one by `exp(log_probs)`, which the `log_softmax` before it cancels.
    slope = occupancy(log_probs, targets, input_lengths, target_lengths, blank) - log_probs.exp()
    time = aten.arange(len(log_probs), device=log_probs.device).unsqueeze(1)
    counts = (time < input_lengths) & (grad != 0)
    return aten.where(counts.unsqueeze(2), slope * grad.unsqueeze(1), 0)


@composite(
    f"ctc_loss.Tensor({_ARGUMENTS}, int blank=0, int reduction=1, bool zero_infinity=False)"
    " -> Tensor",
    autocast="float32",
    samples=lambda make: [_sample(make)],
)
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: int,
    reduction: int,
    zero_infinity: bool,
) -> Tensor:
    """Return minus the log-probability of each target sequence, summed over its alignments.

    The mean first divides each loss by its target's length.
    """
    if input_lengths.dtype.is_inexact or target_lengths.dtype.is_inexact:
        raise RuntimeError(
            f"the lengths must be integral, got {input_lengths.dtype} and {target_lengths.dtype}"
        )
    times, lengths = (
        x.flatten().to(log_probs.device, dtypes.int64) for x in (input_lengths, target_lengths)
    )
    batch = log_probs.unsqueeze(1) if log_probs.ndim == 2 else log_probs
    losses = -likelihood(batch, targets.to(log_probs.device, dtypes.int64), times, lengths, blank)
    if zero_infinity:
        losses = aten.where(losses == np.inf, 0, losses)
    if reduction == MEAN:
        losses = losses / lengths.clamp(min=1)
    return reduced(losses if batch is log_probs else losses.squeeze(0), reduction)


@composite(
    "ctc_loss.IntList(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths,"
    " int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor",
    autocast="float32",
    samples=lambda make: [(*_sample(make)[:2], [5, 4], [2, 1])],
)
def ctc_loss_of_lists(
    log_probs: Tensor, targets: Tensor, times: Sequence[int], lengths: Sequence[int], *rest: Any
) -> Tensor:
    """The lengths may also be lists of integers."""
    both = [wrap(np.array(x, np.int64), Spec((len(x),), dtypes.int64)) for x in (times, lengths)]
    return ctc_loss(log_probs, targets, *both, *rest)
