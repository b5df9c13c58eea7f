"""Workloads whose sizes change at every step, as they do with padded text and with graphs."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import nn
from workloads import Data, Step, adam, mlp, training, workload

BATCHES = 101


def _in_turn(batches: list) -> Callable[[], tuple]:
    """Return a function that gives each batch in turn, for ever."""

    @torch.compiler.disable
    def next_batch() -> tuple:
        batches.append(batches.pop(0))
        return batches[-1]

    return next_batch


@workload
def padded_text(device: str, size: float) -> Step:
    data, width = Data(device), 32 * round(3 * size)
    layer = nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, batch_first=True)
    body = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    model = data.init(nn.Sequential(nn.Embedding(1000, width), body, nn.Linear(width, 5)))
    lengths = data.rng.integers(12, 120, BATCHES).tolist()
    batch = _in_turn([(data.labels(1000, 8, n), data.labels(5, 8)) for n in lengths])

    def loss() -> torch.Tensor:
        words, labels = batch()
        return F.cross_entropy(model(words).mean(1), labels)

    return training(loss, adam(model.parameters(), 1e-4))


@workload
def small_graphs(device: str, size: float) -> Step:
    data, width = Data(device), round(48 * size)
    layers = data.init(nn.ModuleList(mlp([2 * width, width, width], nn.SiLU) for _ in range(3)))
    counts = data.rng.integers((100, 400), (400, 1600), (BATCHES, 2)).tolist()
    batch = _in_turn([(data.normal(n, width), data.labels(n, 2, e)) for n, e in counts])

    def loss() -> torch.Tensor:
        nodes, (sources, targets) = batch()
        for layer in layers:
            messages = layer(torch.cat([nodes[sources], nodes[targets]], 1))
            nodes = F.layer_norm(nodes.index_add(0, targets, messages), (width,))
        return nodes.mean(0).square().sum()

    return training(loss, adam(layers.parameters(), 1e-4))


@workload
def ragged_batches(device: str, size: float) -> Step:
    data, width = Data(device), round(128 * size)
    model = data.init(mlp([40, width, width, 6], nn.GELU))
    counts = data.rng.integers(30, 500, BATCHES).tolist()
    batch = _in_turn([(data.normal(n, 40), data.labels(6, n)) for n in counts])

    def loss() -> torch.Tensor:
        samples, labels = batch()
        return F.cross_entropy(model(samples), labels)

    return training(loss, adam(model.parameters()))


def _tagger(device: str, size: float, is_packed: bool) -> Step:
    data, batch, width = Data(device), round(32 * size), round(128 * size)
    layers = nn.Embedding(1000, 64), nn.LSTM(64, width, bidirectional=True), nn.Linear(2 * width, 5)
    embed, encoder, head = model = data.init(nn.ModuleList(layers))
    lengths = [data.rng.integers(3, n, batch) for n in data.rng.integers(12, 70, BATCHES)]
    following = _in_turn([(data.labels(1000, n.max(), batch), n.tolist()) for n in lengths])
    labels = data.labels(5, batch)

    def loss() -> torch.Tensor:
        words, lengths = following()
        vectors = embed(words)
        if is_packed:
            vectors = nn.utils.rnn.pack_padded_sequence(vectors, lengths, enforce_sorted=False)
        _, (last, _) = encoder(vectors)
        return F.cross_entropy(head(last.transpose(0, 1).flatten(1)), labels)

    return training(loss, adam(model.parameters(), 1e-4))


@workload
def recurrent_text(device: str, size: float) -> Step:
    return _tagger(device, size, is_packed=False)


@workload
def packed_text(device: str, size: float) -> Step:
    return _tagger(device, size, is_packed=True)


@workload
def changing_images(device: str, size: float) -> Step:
    data, layers = Data(device), []
    widths = [3, *(round(n * size) for n in (16, 32, 32, 64))]
    for inputs, outputs in zip(widths, widths[1:]):
        stride = 1 if inputs == outputs else 2
        layers += [nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    layers.insert(3, nn.MaxPool2d(2))
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 10)
    model, labels = data.init(nn.Sequential(*layers, *head)), data.labels(10, 4)
    sides = data.rng.integers(96, 224, (BATCHES, 2)).tolist()
    batch = _in_turn([(data.normal(4, 3, *each),) for each in sides])
    return training(
        lambda: F.cross_entropy(model(*batch()), labels), adam(model.parameters(), 1e-5)
    )
