"""Programs of other kinds than `workloads.py`, which showed where the compiler was not general."""

import math

import torch
import torch.nn.functional as F
from torch import nn
from workloads import Data, Step, adam, mlp, training, workload


class Inverted(nn.Module):
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        wide, self.stride = 4 * channels, stride
        self.layers = nn.Sequential(
            *(nn.Conv2d(channels, wide, 1, bias=False), nn.BatchNorm2d(wide), nn.ReLU6()),
            nn.Conv2d(wide, wide, 3, stride, 1, groups=wide, bias=False),
            *(nn.BatchNorm2d(wide), nn.ReLU6(), nn.Conv2d(wide, channels, 1, bias=False)),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layers(x) + x if self.stride == 1 else self.layers(x)


@workload
def mobile_net(device: str, size: float) -> Step:
    """Strided, pointwise and depthwise convolutions."""
    data, batch, channels = Data(device), round(16 * size), round(16 * size)
    blocks = [Inverted(channels, stride) for stride in (1, 2, 1)]
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10)
    model = data.init(nn.Sequential(nn.Conv2d(3, channels, 3, 2, 1), *blocks, *head))
    x, y = data.normal(batch, 3, 56, 56), data.labels(10, batch)
    return training(lambda: F.cross_entropy(model(x), y), adam(model.parameters(), 1e-4))


@workload
def denoiser(device: str, size: float) -> Step:
    """A small U-Net: group norm, transposed convolution and a skip connection."""
    data, batch, c = Data(device), round(8 * size), 4 * round(6 * size)

    def block(first: nn.Module, channels: int) -> nn.Module:
        return nn.Sequential(first, nn.GroupNorm(4, channels), nn.SiLU())

    parts = [block(nn.Conv2d(3, c, 3, padding=1), c), block(nn.Conv2d(c, 2 * c, 3, 2, 1), 2 * c)]
    parts += [block(nn.ConvTranspose2d(2 * c, c, 4, 2, 1), c), nn.Conv2d(2 * c, 3, 3, padding=1)]
    net = data.init(nn.ModuleList(parts))
    clean, noise = data.normal(batch, 3, 32, 32), data.normal(batch, 3, 32, 32)

    def loss() -> torch.Tensor:
        skip = net[0](clean + 0.3 * noise)
        return F.mse_loss(net[3](torch.cat([net[2](net[1](skip)), skip], 1)), noise)

    return training(loss, adam(net.parameters(), 1e-4))


@workload
def graph_net(device: str, size: float) -> Step:
    """Message passing: gathers and scatters along edges."""
    data, nodes, width = Data(device), round(2000 * size), round(48 * size)
    layers = data.init(nn.ModuleList(nn.Linear(2 * width, width) for _ in range(3)))
    source, target = data.labels(nodes, 8 * nodes), data.labels(nodes, 8 * nodes)
    features, labels = data.normal(nodes, width), data.labels(width, nodes)

    def loss() -> torch.Tensor:
        x = features
        for layer in layers:
            heard = torch.zeros_like(x).index_add_(0, target, x[source]) / 8
            x = F.elu(layer(torch.cat([x, heard], 1)))
        return F.cross_entropy(x, labels)

    return training(loss, adam(layers.parameters()))


@workload
def autoencoder(device: str, size: float) -> Step:
    """A variational autoencoder, with random draws and dropout."""
    data, batch, width = Data(device), round(100 * size), round(200 * size)
    net = data.init(nn.ModuleList([mlp([400, width, 40], nn.SiLU), mlp([20, width, 400], nn.SiLU)]))
    x = data.normal(batch, 400).sigmoid()
    torch.manual_seed(0)

    def loss() -> torch.Tensor:
        mean, log_variance = net[0](F.dropout(x, 0.1)).chunk(2, 1)
        logits = net[1](mean + torch.randn_like(mean) * (0.5 * log_variance).exp())
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        return (F.binary_cross_entropy_with_logits(logits, x, reduction="sum") + divergence) / batch

    return training(loss, torch.optim.RMSprop(net.parameters(), 1e-4))


class RotaryBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.RMSNorm(width), nn.RMSNorm(width)
        self.q, self.kv = nn.Linear(width, width, False), nn.Linear(width, width, False)
        self.out, self.down = nn.Linear(width, width, False), nn.Linear(3 * width, width, False)
        self.gate, self.up = nn.Linear(width, 3 * width, False), nn.Linear(width, 3 * width, False)

    def forward(self, x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
        def rotated(t: torch.Tensor) -> torch.Tensor:
            first, second = t.chunk(2, -1)
            return t * cos + torch.cat([-second, first], -1) * sin

        h = self.norm1(x)
        q = self.q(h).unflatten(-1, (4, -1)).transpose(1, 2)
        k, v = self.kv(h).unflatten(-1, (4, -1)).transpose(1, 2).chunk(2, 1)
        k, v = rotated(k).repeat_interleave(2, 1), v.repeat_interleave(2, 1)
        scores = rotated(q) @ k.mT / math.sqrt(q.shape[-1])
        future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=x.device).triu(1)
        mixed = scores.masked_fill(future, -math.inf).softmax(-1) @ v
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        h = self.norm2(x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


@workload
def rotary_decoder(device: str, size: float) -> Step:
    """Attention written out by hand, with rotary positions, shared keys and gated layers."""
    data, batch, length, width = (
        Data(device),
        round(4 * size),
        round(96 * size),
        8 * round(12 * size),
    )
    net = data.init(
        nn.ModuleList([nn.Embedding(500, width), RotaryBlock(width), RotaryBlock(width)])
    )
    ids, angles = data.labels(500, batch, length + 1), data.normal(length, width // 4)

    def loss() -> torch.Tensor:
        x, cos, sin = net[0](ids[:, :-1]), angles.cos(), angles.sin()
        logits = net[2](net[1](x, cos, sin), cos, sin) @ net[0].weight.T
        return F.cross_entropy(logits.transpose(1, 2), ids[:, 1:])

    return training(loss, adam(net.parameters(), 1e-4))


@workload
def wave_equation(device: str, size: float) -> Step:
    """A stencil in double precision, with writes to slices and no gradients."""
    data, side = Data(device), round(200 * size)
    now, before = data.normal(side, side).double(), data.normal(side, side).double()

    def step() -> torch.Tensor:
        for _ in range(10):
            around = now[:-2, 1:-1] + now[2:, 1:-1] + now[1:-1, :-2] + now[1:-1, 2:]
            inner = now[1:-1, 1:-1]
            following = 1.99 * inner - 0.99 * before[1:-1, 1:-1] + 0.2 * (around - 4 * inner)
            before.copy_(now)
            now[1:-1, 1:-1] = following
        return now.square().mean()

    return step


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        narrow = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.skip = nn.Sequential(*narrow * (stride > 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return F.relu(self.body(x) + self.skip(x))


@workload
def residual_net(device: str, size: float) -> Step:
    """ResNet-18, as it is laid out for small images."""
    data, batch = Data(device), round(16 * size)
    widths = [round(64 * size) << doublings for doublings in (0, 0, 0, 1, 1, 2, 2, 3, 3)]
    stem = nn.Conv2d(3, widths[0], 3, 1, 1, bias=False), nn.BatchNorm2d(widths[0]), nn.ReLU()
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 10)
    model = data.init(nn.Sequential(*stem, *map(Residual, widths, widths[1:]), *head))
    x, y = data.normal(batch, 3, 32, 32), data.labels(10, batch)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-5, momentum=0.9)
    return training(lambda: F.cross_entropy(model(x), y), optimizer)
