"""Which tensors are inference tensors, and what they may not do. PyTorch passes this too."""

import copy
import threading

import numpy as np
import pytest
import torch


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda x: x + 1, True),
        (lambda x: torch.tensor([1.0]), True),
        (lambda x: torch.from_numpy(np.ones(2)), True),
        (lambda x: torch.zeros(2, 2)[0].unsqueeze(0), True),
        (lambda x: x.max(0).values, True),
        (lambda x: x.softmax(0), True),
        (lambda x: x.view(-1, 1), False),
        (lambda x: x.add_(1), False),
        (lambda x: x.contiguous(), False),
    ],
)
def test_new_tensors_are_marked(make, expected):
    for _ in range(3):
        x = torch.ones(3)
        with torch.inference_mode():
            result = make(x)
        assert torch.is_inference(result) is expected
        assert not result.clone().is_inference()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda x, w: x.add_(1), "Inplace update to inference tensor"),
        (lambda x, w: x[0].zero_(), "Inplace update to inference tensor"),
        (lambda x, w: x * w, "cannot be saved for backward"),
        (lambda x, w: x.requires_grad_(), "requires_grad=True on inference tensor"),
        (lambda x, w: x._version, "do not track version"),
    ],
)
def test_limits_outside_the_mode(use, message):
    with torch.inference_mode():
        x = torch.ones(3).mul_(2)
    w = torch.ones(3, requires_grad=True)
    (x + w + x.clone() * w + copy.deepcopy(x)).sum().backward()
    assert w.grad.tolist() == [3, 3, 3]
    with pytest.raises(RuntimeError, match=message):
        use(x, w)


def test_the_mode_belongs_to_one_thread_and_can_be_left():
    made = []
    with torch.inference_mode():
        (thread := threading.Thread(target=lambda: made.append(torch.ones(1)))).start()
        thread.join()
        with torch.inference_mode(False):
            made.append(torch.ones(1))
        made.append(torch.ones(1))
    assert [x.is_inference() for x in made] == [False, False, True]


def test_compiled_writes_that_run_after_the_mode_has_ended():
    with torch.inference_mode():
        total = torch.zeros(3)

    def step(x):
        with torch.inference_mode():
            total.add_(x)
        return x * 2

    compiled = torch.compile(step, backend="eager")
    for _ in range(4):
        assert not compiled(torch.ones(3)).is_inference()
    assert total.tolist() == [4, 4, 4]
