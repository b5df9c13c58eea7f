"""Find mislabelled samples by the size of each one's own gradient.

    python -m rushlight examples/per_sample_grads.py

`vmap(grad(loss))` gives every sample's gradient in one pass. A loop checks the first few.
"""

import torch
import torch.nn.functional as F
from torch import nn
from torch.func import functional_call, grad, vmap

SAMPLES, FEATURES, CLASSES, WRONG = 512, 16, 4, 12


def make_data():
    """Return points in clusters, of which the first `WRONG` have another cluster's label."""
    labels = torch.randint(CLASSES, (SAMPLES,))
    points = torch.randn(CLASSES, FEATURES)[labels] + 0.6 * torch.randn(SAMPLES, FEATURES)
    labels[:WRONG] = (labels[:WRONG] + 1) % CLASSES
    return points, labels


def train(model, points, labels):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
    for _ in range(100):
        optimizer.zero_grad()
        F.cross_entropy(model(points), labels).backward()
        optimizer.step()


def main():
    torch.manual_seed(0)
    points, labels = make_data()
    model = nn.Sequential(nn.Linear(FEATURES, 32), nn.Tanh(), nn.Linear(32, CLASSES))
    train(model, points, labels)

    def loss_of(weights, point, label):
        return F.cross_entropy(functional_call(model, weights, point), label)

    weights = {name: weight.detach() for name, weight in model.named_parameters()}
    gradients = vmap(grad(loss_of), in_dims=(None, 0, 0))(weights, points, labels)

    for index in range(4):
        model.zero_grad()
        F.cross_entropy(model(points[index]), labels[index]).backward()
        for name, weight in model.named_parameters():
            torch.testing.assert_close(gradients[name][index], weight.grad)

    norms = torch.cat([part.flatten(1) for part in gradients.values()], dim=1).norm(dim=1)
    found = (norms.topk(WRONG).indices < WRONG).sum()
    print(f"median gradient norm {norms.median():.3f}, largest {norms.max():.3f}")
    print(f"{found} of the {WRONG} largest belong to the {WRONG} mislabelled samples")


if __name__ == "__main__":
    main()
