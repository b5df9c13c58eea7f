"""Programs that the compiler was not tuned on. One that prompts a change moves out of this file."""

import copy
import math

import torch
import torch.nn.functional as F
from torch import nn
from workloads import Data, Step, adam, mlp, training, workload


@workload
def adversarial(device: str, size: float) -> Step:
    """Two networks and two optimizers, which take turns."""
    data, batch, width = Data(device), round(96 * size), round(96 * size)
    maker = data.init(mlp([16, width, width, 40], nn.LeakyReLU))
    critic = data.init(mlp([40, width, width, 1], nn.LeakyReLU))
    real, noise = data.normal(batch, 40), data.normal(batch, 16)

    def surprise(x: torch.Tensor, label: float) -> torch.Tensor:
        logits = critic(x)
        return F.binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))

    judge = training(
        lambda: surprise(real, 1.0) + surprise(maker(noise).detach(), 0.0),
        adam(critic.parameters(), 1e-4),
    )
    fool = training(lambda: surprise(maker(noise), 1.0), adam(maker.parameters(), 1e-4))
    return lambda: judge() + fool()


@workload
def q_learning(device: str, size: float) -> Step:
    """Double Q-learning with RMSprop, and a target network that trails the trained one."""
    data, batch, width = Data(device), round(200 * size), round(80 * size)
    net = data.init(mlp([24, width, width, 6], nn.ELU))
    target = copy.deepcopy(net).requires_grad_(False)
    state, after = data.normal(batch, 24), data.normal(batch, 24)
    action, reward, done = data.labels(6, batch, 1), data.normal(batch, 1), data.labels(9, batch, 1)

    def loss() -> torch.Tensor:
        with torch.no_grad():
            for slow, fast in zip(target.parameters(), net.parameters()):
                slow.lerp_(fast, 0.005)
            future = target(after).gather(1, net(after).argmax(1, keepdim=True))
        return F.smooth_l1_loss(net(state).gather(1, action), reward + 0.99 * future * (done > 0))

    return training(loss, torch.optim.RMSprop(net.parameters(), lr=1e-5))


@workload
def recommender(device: str, size: float) -> Step:
    """Matrix factorisation with a ranking loss."""
    data, batch, rank = Data(device), round(1024 * size), round(48 * size)
    users, items = data.init(nn.ModuleList([nn.Embedding(3000, rank), nn.Embedding(2000, rank)]))
    who, liked, other = (data.labels(count, batch) for count in (3000, 2000, 2000))

    def loss() -> torch.Tensor:
        taste = users(who)
        margin = (taste * (items(liked) - items(other))).sum(1)
        return -F.logsigmoid(margin).mean() + 1e-3 * taste.square().mean()

    return training(loss, torch.optim.Adagrad([users.weight, items.weight], lr=1e-3, eps=1e-6))


@workload
def attending_gru(device: str, size: float) -> Step:
    """A decoder cell, stepped in Python, with additive attention over its source."""
    data, batch, width = Data(device), round(16 * size), round(64 * size)
    layers = [nn.GRUCell(width, width), nn.Linear(width, width), nn.Linear(width, 1)]
    cell, ask, score, head = parts = data.init(nn.ModuleList([*layers, nn.Linear(width, 50)]))
    source, words = data.normal(batch, 18, width), data.labels(50, batch * 12)

    def loss() -> torch.Tensor:
        state, states = source.mean(1), []
        for _ in range(12):
            weights = score((source + ask(state)[:, None]).tanh()).softmax(1)
            states.append(state := cell((weights * source).sum(1), state))
        return F.cross_entropy(head(torch.cat(states)), words)

    return training(loss, adam(parts.parameters(), 1e-4), clip=5.0)


@workload
def dilated_audio(device: str, size: float) -> Step:
    """Gated, causal, dilated convolutions in one dimension."""
    data, channels, length = Data(device), round(24 * size), round(800 * size)
    gates = [nn.Conv1d(channels, 2 * channels, 2, dilation=2**at) for at in range(5)]
    net = data.init(nn.ModuleList([nn.Conv1d(1, channels, 1), *gates, nn.Conv1d(channels, 1, 1)]))
    wave = data.normal(4, 1, length)

    def loss() -> torch.Tensor:
        x = net[0](wave[..., :-1])
        for gate in gates:
            signal, opening = gate(F.pad(x, (gate.dilation[0], 0))).chunk(2, 1)
            x = x + signal.tanh() * opening.sigmoid()
        return F.mse_loss(net[-1](x), wave[..., 1:])

    return training(loss, adam(net.parameters(), 1e-4))


@workload
def gravity(device: str, size: float) -> Step:
    """An n-body simulation, with no gradients."""
    data, bodies = Data(device), round(300 * size)
    place, speed, mass = data.normal(bodies, 3), data.normal(bodies, 3), data.normal(bodies).abs()

    def step() -> torch.Tensor:
        gaps = place[None] - place[:, None]
        pull = mass * (gaps.square().sum(-1) + 0.1).rsqrt() ** 3
        speed.add_((pull[..., None] * gaps).sum(1), alpha=1e-4)
        place.add_(speed, alpha=1e-4)
        return (mass * speed.square().sum(1)).sum()

    return step


@workload
def gaussian_mixture(device: str, size: float) -> Step:
    """Expectation and maximisation."""
    data, points, count = Data(device), round(3000 * size), round(12 * size)
    x, means = data.normal(points, 20), data.normal(count, 20)
    variances, shares = torch.ones_like(means), torch.full((count,), 1 / count, device=device)

    def step() -> torch.Tensor:
        terms = (x[:, None] - means).square() / variances + (2 * math.pi * variances).log()
        joint = shares.log() - 0.5 * terms.sum(-1)
        belongs = joint.softmax(1)
        total = belongs.sum(0)[:, None]
        means.copy_(belongs.T @ x / total)
        variances.copy_(belongs.T @ x.square() / total - means.square() + 0.01)
        shares.copy_(total[:, 0] / points)
        return -joint.logsumexp(1).mean()

    return step
