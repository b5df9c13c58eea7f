"""Recurrent layers on lengths that keep changing run in masked chunks, with the same results."""

import random

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close

from rushlight._ops.nn import recurrent, sequence_chunks

LAYERS = {
    "lstm": lambda: nn.LSTM(3, 5, 2, dropout=0.3, bidirectional=True, proj_size=4),
    "gru": lambda: nn.GRU(3, 5, bidirectional=True, batch_first=True),
    "rnn": lambda: nn.RNN(3, 5, nonlinearity="relu", bias=False),
}


def results(layer, x, lengths, order=1):
    torch.manual_seed(0)
    given = x.transpose(0, 1) if layer.batch_first else x
    output, state = layer(pack_padded_sequence(x, lengths, False, False) if lengths else given)
    output = pad_packed_sequence(output)[0] if lengths else output
    values = [output, *(state if isinstance(state, tuple) else [state])]
    for _ in range(order):
        loss = sum(value.sin().sum() for value in values)
        values += torch.autograd.grad(loss, [x, *layer.parameters()], create_graph=order > 1)
    return values


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_chunks_give_the_results_of_the_whole(name, is_packed, monkeypatch):
    rng, layer = random.Random(0), LAYERS[name]().double()
    for steps, batch, order in [(3, 1, 1), (11, 4, 2), (16, 70, 1), (130, 2, 1)]:
        x = torch.randn(steps, batch, 3, dtype=torch.float64, requires_grad=True)
        lengths = is_packed and [rng.randint(1, steps) for _ in range(batch)]
        found = []
        for in_chunks in (False, True):
            monkeypatch.setattr(sequence_chunks, "is_worthwhile", lambda *_, x=in_chunks: x)
            found.append(results(layer, x, lengths, order))
        assert_close(*found)


@pytest.mark.parametrize("is_packed", [False, True])
def test_changing_lengths_need_few_kernels_and_compile_to_the_same(is_packed):
    rng, layer, compiled = random.Random(1), nn.GRU(6 + is_packed, 7), torch.compile(results)
    before = len(recurrent.recurrent_layer.plans)
    for steps in range(5, 30):
        x = torch.randn(steps, 4, 6 + is_packed, requires_grad=True)
        lengths = is_packed and [rng.randint(1, steps) for _ in range(4)]
        assert_close(compiled(layer, x, lengths), results(layer, x, lengths), atol=1e-4, rtol=1e-4)
    assert len(recurrent.recurrent_layer.plans) <= before + 5
