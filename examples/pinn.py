"""Solve a damped oscillator with a physics-informed network, and plot it beside the exact solution.

    python -m rushlight examples/pinn.py

The network sees no values of the solution, only its start and the equation u'' + 2 d u' + w² u = 0.
"""

import argparse
import math
from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import nn

DAMPING, FREQUENCY = 1.5, 10.0


def exact(t):
    """The solution that starts at 1, at rest."""
    rate = math.sqrt(FREQUENCY**2 - DAMPING**2)
    return torch.exp(-DAMPING * t) * (torch.cos(rate * t) + DAMPING / rate * torch.sin(rate * t))


class Solution(nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.net = nn.Sequential(
            nn.Linear(1, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1)
        )

    def forward(self, t):
        # This form has the right value and slope at t = 0, whatever the weights.
        return 1 + torch.tanh(FREQUENCY / 2 * t) ** 2 * self.net(6 * t - 3)


def derivative(u, t):
    return torch.autograd.grad(u.sum(), t, create_graph=True)[0]


def train(model, steps):
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)

    @torch.compile
    def step(t):
        u = model(t.requires_grad_())
        speed = derivative(u, t)
        residual = (derivative(speed, t) + 2 * DAMPING * speed) / FREQUENCY**2 + u
        loss = residual.square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    losses = []
    for _ in range(steps):
        losses.append(step(torch.rand(128, 1)).item())
        schedule.step()
    return losses


def plot(t, predicted, losses, path):
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(t, exact(t), color="lightgray", linewidth=5, label="exact")
    left.plot(t, predicted, label="network")
    left.set(xlabel="time", ylabel="displacement")
    left.legend()
    right.semilogy(losses)
    right.set(xlabel="step", ylabel="mean squared residual")
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--plot", type=Path, default=Path("pinn.png"))
    args = parser.parse_args()

    torch.manual_seed(0)
    model = Solution()
    losses = train(model, args.steps)
    t = torch.linspace(0, 1, 200).unsqueeze(1)
    with torch.no_grad():
        predicted = model(t)
    plot(t, predicted, losses, args.plot)
    print(f"largest error {(predicted - exact(t)).abs().max():.4f}; wrote {args.plot}")


if __name__ == "__main__":
    main()
