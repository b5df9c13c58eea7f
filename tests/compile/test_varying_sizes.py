"""One program serves sizes that change from call to call, and gives eager mode's values."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from rushlight._capture.compiled import Compiled

LENGTHS = [37, 41, 23, 50, 29, 64, 9, 2, 100, 31, 16, 77, 3, 48]


class LanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(50, 32), nn.Parameter(torch.randn(128, 32))
        self.norm, self.mix, self.head = nn.LayerNorm(32), nn.Linear(32, 96), nn.Linear(32, 50)

    def forward(self, ids):
        batch, length = ids.shape
        x = self.words(ids) + self.places[:length]
        q, k, v = self.mix(self.norm(x)).view(batch, length, 3, 4, 8).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, dropout_p=0.1)
        x = x + F.gelu(mixed.transpose(1, 2).reshape(batch, length, 32))
        return F.cross_entropy(self.head(x[:, :-1]).flatten(0, 1), ids[:, 1:].flatten())


class GraphNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.message, self.update = nn.Linear(16, 24), nn.Linear(24, 1)

    def forward(self, nodes, edges):
        messages = self.message(torch.cat([nodes[edges[0]], nodes[edges[1]]], 1)).relu()
        totals = messages.new_zeros(len(nodes), 24).index_add(0, edges[1], messages)
        return self.update(totals / len(nodes) ** 0.5).square().mean()


class Scored(nn.Sequential):
    def forward(self, x):
        return super().forward(x).square().mean()


def convolutions():
    return Scored(
        nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(8, 8, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 4),
    )  # fmt: skip


def audio():
    return Scored(nn.Conv1d(2, 8, 5, padding=2), nn.GroupNorm(2, 8), nn.Conv1d(8, 4, 3, 2, 1))


def encoder():
    return Scored(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), nn.Linear(16, 3))


# Each is a model, and its inputs for a length.
CASES = {
    "batch": (
        lambda: Scored(nn.Linear(20, 33), nn.Tanh(), nn.Linear(33, 5)),
        lambda n: [torch.randn(n, 20)],
    ),
    "sequence": (LanguageModel, lambda n: [torch.randint(50, (4, n + 2))]),
    "batch and sequence": (LanguageModel, lambda n: [torch.randint(50, (n % 5 + 3, n + 8))]),
    "graph": (GraphNetwork, lambda n: [torch.randn(n, 8), torch.randint(n, (2, 3 * n + n % 4))]),
    "images": (convolutions, lambda n: [torch.randn(n, 3, 10, 10)]),
    "audio": (audio, lambda n: [torch.randn(3, 2, 4 * n + n % 3)]),
    "encoder": (encoder, lambda n: [torch.randn(3, n, 16)]),
}


def train(model, make_inputs, compile_step=None, compile_model=None):
    optimizer, losses = torch.optim.SGD(model.parameters(), 0.01, 0.9), []
    forward = compile_model.wrap(model) if compile_model else model

    def step(*inputs):
        optimizer.zero_grad()
        (loss := forward(*inputs)).backward()
        optimizer.step()
        return loss

    step = compile_step.wrap(step) if compile_step else step
    torch.manual_seed(0)
    for length in LENGTHS:
        losses.append(step(*make_inputs(length)).detach())
    return [torch.stack(losses), *model.state_dict().values()]


@pytest.mark.parametrize("form", ["compile_step", "compile_model"])
@pytest.mark.parametrize("case", CASES)
def test_training_on_changing_sizes_needs_few_programs(case, form):
    make_model, make_inputs = CASES[case]
    model, compiled = make_model(), Compiled()
    want = train(copy.deepcopy(model), make_inputs)
    got = train(model, make_inputs, **{form: compiled})
    torch.testing.assert_close(got, want, rtol=1e-3, atol=1e-4)
    assert compiled.tree.programs <= 2
    assert compiled.tree.native_runs >= len(LENGTHS) // 2


def test_a_growing_cache_is_one_program():
    weight = torch.randn(48, 16) / 4

    def decode(x, keys, values):
        q, k, v = F.linear(x, weight).view(1, 1, 6, 8).transpose(1, 2).chunk(3, 1)
        keys, values = torch.cat([keys, k], -2), torch.cat([values, v], -2)
        place = torch.arange(keys.shape[2] - 1, keys.shape[2])
        mixed = F.scaled_dot_product_attention(q * place.cos(), keys, values)
        return mixed.reshape(1, 16).tanh(), keys, values

    compiled = Compiled()
    got = want = torch.randn(1, 16), torch.randn(1, 2, 3, 8), torch.randn(1, 2, 3, 8)
    for _ in range(60):
        got, want = compiled.wrap(decode)(*want), decode(*want)
        torch.testing.assert_close(got, want)
    assert (compiled.tree.programs, compiled.tree.native_runs) == (1, 58)


def test_a_changing_offset_is_an_argument():
    data, compiled = torch.randn(500, 6), Compiled()

    def window(start):
        return data[start : start + 8].sum(0) * start, data[start + 1]

    for start in range(3, 400, 13):
        got, want = compiled.wrap(window)(start), window(start)
        torch.testing.assert_close(got, want)
        assert got[1].data_ptr() == want[1].data_ptr()
    assert compiled.tree.programs == 1
    assert compiled.wrap(window)(497)[1].equal(data[498])  # The slice is cut short.
    with pytest.raises(IndexError, match="index 500 is out of bounds"):
        compiled.wrap(window)(499)


def test_an_error_has_the_real_sizes():
    look_up = torch.compile(lambda x, index: (x * 2)[index])
    for length in range(5, 12):
        look_up(torch.ones(length), torch.tensor([length - 1]))
    with pytest.raises(IndexError, match=r"index 13 .* size 13"):
        look_up(torch.ones(13), torch.tensor([13]))


def test_a_size_that_lasts_gets_its_own_program():
    compiled = Compiled()
    for length in [5, 6, 7, *[8] * 30]:
        assert compiled.wrap(lambda x: (x + 1).sum())(torch.ones(length)) == 2 * length
    assert compiled.tree.programs == 2


def test_sizes_far_from_the_first_are_right():
    scores = torch.compile(lambda x: (x @ x.T).softmax(1).sum(0))
    for length in [3, 4, 5, 6, 2, 300, 700, 701, 1, 0, 3]:
        x = torch.randn(length, 24) / 4
        torch.testing.assert_close(scores(x), (x @ x.T).softmax(1).sum(0), rtol=1e-4, atol=1e-4)


def test_an_eager_write_at_changing_sizes_still_checks_before_it_writes():
    total = torch.zeros(300, 200)
    for count in range(200, 260):
        total.index_add_(0, torch.arange(count) % 100, torch.ones(count, 200))
    before, index = total.clone(), torch.arange(271)
    assert before.sum() == 200 * sum(range(200, 260))
    index[-1] = 300
    with pytest.raises((IndexError, RuntimeError), match="out of"):
        total.index_add_(0, index, torch.ones(271, 200))
    assert total.equal(before)
