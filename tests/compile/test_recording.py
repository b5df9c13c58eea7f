"""What is recorded, when it is flushed, and how a flush leaves tensors."""

import contextlib
import copy
import itertools
import queue
import random
import signal
import sys
import threading

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from rushlight._capture import exits
from rushlight._capture.compiled import Compiled
from rushlight._core.state import local, open_recordings


def small_model():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Linear(6, 16), nn.LayerNorm(16), nn.GELU(), nn.Dropout(0.1), nn.Linear(16, 3)
    )


def train(model, wrap_model=None, wrap_step=None):
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
    forward = (wrap_model or (lambda f: f))(model)

    def step(x, y):
        optimizer.zero_grad()
        loss = F.cross_entropy(forward(x), y)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        return loss

    step, losses = (wrap_step or (lambda f: f))(step), []
    torch.manual_seed(1)
    for _ in range(8):
        losses.append(step(torch.randn(10, 6), torch.randint(3, (10,))).item())
        schedule.step()
    return losses


def test_a_training_step_with_a_schedule_is_one_program():
    compiled = Compiled(fullgraph=True)
    assert_close(train(small_model(), wrap_step=compiled.wrap), train(small_model()))
    assert (compiled.tree.programs, compiled.tree.native_runs) == (1, 7)


def test_a_compiled_model_trains_with_the_rest_outside():
    model = small_model()
    assert_close(train(model, wrap_model=torch.compile), train(small_model()))
    compiled = torch.compile(model).eval()
    assert not model.training
    assert list(compiled.state_dict()) == [f"_orig_mod.{name}" for name in model.state_dict()]
    assert_close(copy.deepcopy(compiled)(torch.ones(2, 6)), model(torch.ones(2, 6)))


def test_history_after_a_native_flush_is_that_of_eager_mode():
    def names(node):
        return node and [node.name(), *(names(other) for other, _ in node.next_functions)]

    def function(x):
        return (x.exp() * x).sum(0)[1:]

    compiled, x = torch.compile(function), torch.ones(2, 3, requires_grad=True)
    for _ in range(3):
        assert names(compiled(x).grad_fn) == names(function(x).grad_fn)
        result = compiled(x).sum()
        result.backward()
        with pytest.raises(RuntimeError, match="second time"):
            result.backward()
        result = compiled(x).sum()
        with torch.no_grad():
            x.add_(1)
        with pytest.raises(RuntimeError, match="inplace"):
            result.backward()


def test_transforms_are_replayed_in_one_program():
    def step(w, x):
        return torch.func.vmap(torch.func.grad(lambda w, row: (w @ row).tanh().sum()), (None, 0))(
            w, x
        )

    w, x = torch.randn(4, 5), torch.randn(6, 5)
    explanation = torch.explain(step)(w, x)
    assert [flush.program is not None for flush in explanation.flushes] == [True]
    assert_close(explanation.result, step(w, x))


def test_a_tensor_that_outlives_its_transform_is_an_ordinary_one():
    def step(x):
        kept = []
        torch.func.grad(lambda x: kept.append(x * 2) or kept[0].sum())(x)
        return kept[0] + 1, kept[0]

    compiled = torch.compile(step)
    for _ in range(3):
        assert [x.tolist() for x in compiled(torch.ones(2))] == [[3, 3], [2, 2]]


def test_explain_names_each_flush_and_its_line():
    def function(x):
        if x.sum() > 0:
            x = x.sort().values
        return x * 2

    first, second = torch.explain(function)(torch.ones(5)).flushes
    assert "branch" in first.reason
    assert first.location == f"{__file__}:{function.__code__.co_firstlineno + 1}"
    assert len(second.not_lowered) == 1 and "sort" in second.not_lowered[0]
    with pytest.raises(RuntimeError, match="fullgraph"):
        torch.compile(function, fullgraph=True)(torch.ones(5))


def test_sizes_that_keep_changing_cause_no_storm():
    def decode(cache, x, w):
        cache = torch.cat([cache, (x @ w).tanh()])
        return cache, ((cache.mean(0, keepdim=True) @ w).sin() * 2).cos()

    compiled, w = Compiled(), torch.eye(4)
    got = want = torch.zeros(1, 4), torch.ones(1, 4)
    for _ in range(150):
        got, want = compiled.wrap(decode)(*got, w), decode(*want, w)
    assert_close(got, want)
    assert compiled.tree.programs <= 4 and compiled.tree.learned < 200


def test_another_thread_sees_deferred_results_and_writes():
    handed, answers, shared = queue.Queue(), queue.Queue(), torch.zeros(3)

    def reader():
        while (tensor := handed.get()) is not None:
            answers.put(((tensor + 1).tolist(), shared.tolist()))

    def function(x):
        shared.add_(1)
        handed.put(doubled := x * 2)
        return answers.get(timeout=30), doubled + shared

    thread = threading.Thread(target=reader)
    thread.start()
    compiled = torch.compile(function)
    try:
        for call in range(1, 5):
            seen, result = compiled(torch.ones(3))
            assert (seen, result.tolist()) == (([3] * 3, [call] * 3), [2 + call] * 3)
    finally:
        handed.put(None)
        thread.join()


def test_an_array_taken_from_a_tensor_sees_compiled_writes_in_order():
    def function(x):
        array, before = x.numpy(), x + 0
        x.add_(1)
        seen = array.copy()
        array[:] = 10
        return before, seen, x * 2

    compiled = torch.compile(function)
    for _ in range(3):
        assert [np.asarray(x).tolist() for x in compiled(torch.ones(2))] == [
            [1, 1],
            [2, 2],
            [20, 20],
        ]


def test_an_interrupt_while_compiling_leaves_tensors_whole(monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    kept, total = [], torch.zeros(2)
    compiled = torch.compile(lambda x: kept.append(total.add_(x) * 2))
    compiled(torch.ones(2))
    monkeypatch.setattr(exits, "Segment", interrupt)
    with pytest.raises(KeyboardInterrupt):
        compiled(torch.ones(2))
    assert (total.tolist(), kept[1].tolist()) == ([2, 2], [4, 4])


def test_a_seeded_program_gives_the_same_bits_on_any_number_of_threads():
    def run(threads):
        torch.set_num_threads(threads)
        torch.manual_seed(0)
        x, w = torch.randn(3000, 40), torch.randn(40, 40, requires_grad=True)
        step = torch.compile(lambda: torch.autograd.grad((x @ w).tanh().square().sum(), w)[0])
        return [step() for _ in range(4)][-1]

    before = torch.get_num_threads()
    try:
        assert torch.equal(run(1), run(2))
    finally:
        torch.set_num_threads(before)


def test_a_copy_of_a_written_input_has_memory_of_its_own():
    halved = torch.compile(lambda x: x.mul_(0.5).clone())
    for _ in range(4):
        x = torch.ones(3)
        copy = halved(x).add_(1)
        assert (x.tolist(), copy.tolist()) == ([0.5] * 3, [1.5] * 3)


def test_a_float_that_changes_in_many_places_is_learned_once():
    def decay(x, rate):
        for at in range(30):
            x = x * (rate / (at + 1)) + 0.5
        return x

    compiled = Compiled()
    for rate in (0.113, 0.239, 0.373, 0.419):
        assert_close(compiled.wrap(decay)(torch.ones(3), rate), decay(torch.ones(3), rate))
    assert (compiled.tree.programs, compiled.tree.native_runs) == (1, 2)


def run_with_ctrl_c_after(calls, function, *args):
    # Not a context manager, whose own `__enter__` and `__exit__` could be interrupted.
    countdown = itertools.count(calls, -1)

    def count(frame, event, arg):
        if event in ("call", "c_return") and next(countdown) == 0:
            signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            try:
                sys.setprofile(count)
                function(*args)
            finally:
                sys.setprofile(None)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, handler)
        torch.set_grad_enabled(True)  # As in eager mode, a mode may not have been left.


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_at_any_moment_leaves_tensors_whole():
    model, rng, compiled = small_model(), random.Random(0), Compiled()
    optimizer = torch.optim.Adam(model.parameters())

    def step(x):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()

    step(torch.randn(5, 6))
    # First while paths are being learned, and then while they are replayed.
    for limit in [60_000] * 25 + [1200] * 200:
        x = torch.ones(rng.randrange(5, 40), 6)
        run_with_ctrl_c_after(rng.randrange(limit), compiled.run, step, (x,), {})
        assert not (local.session or local.tracer or open_recordings)
        assert len({state["step"].item() for state in optimizer.state.values()}) == 1
        for parameter in model.parameters():
            assert parameter.isfinite().all()
            assert parameter.grad is None or parameter.grad.isfinite().all()
    assert compiled.tree.native_runs > 20 and optimizer.state[model[0].weight]["step"] < 200
