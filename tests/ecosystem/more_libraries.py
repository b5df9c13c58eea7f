"""The first examples of more libraries, on seeded data, with the output of library_tasks.py."""

import math
import sys
import tempfile

import library_tasks
import torch
import torch.nn.functional as F
from torch import nn


def lightning_autoencoder():
    """The losses of a `Trainer` run, and a code from the checkpoint that it left."""
    import pytorch_lightning as pl

    losses = []

    class Autoencoder(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.encoder = nn.Sequential(nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, 3))
            self.decoder = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 16))

        def training_step(self, batch, index):
            loss = F.mse_loss(self.decoder(self.encoder(batch)), batch)
            self.log("loss", loss)
            losses.append(loss.item())
            return loss

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), lr=1e-2)

    data = torch.utils.data.DataLoader(torch.rand(24, 16), batch_size=8, shuffle=True)
    with tempfile.TemporaryDirectory() as folder:
        trainer = pl.Trainer(max_epochs=2, default_root_dir=folder, enable_progress_bar=False)
        trainer.fit(Autoencoder(), data)
        model = Autoencoder.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    return losses + model.encoder(torch.ones(16)).tolist()


def gpytorch_regression():
    """Five losses of an exact Gaussian process, then its mean and variance at a new point."""
    import gpytorch as gp

    class Process(gp.models.ExactGP):
        def __init__(self, x, y):
            super().__init__(x, y, gp.likelihoods.GaussianLikelihood())
            self.mean, self.kernel = (
                gp.means.ConstantMean(),
                gp.kernels.ScaleKernel(gp.kernels.RBFKernel()),
            )

        def forward(self, x):
            return gp.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    x = torch.linspace(0, 1, 100)
    y = torch.sin(2 * math.pi * x) + 0.2 * torch.randn(100)
    model = Process(x, y)
    likelihood = gp.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    values = []
    for _ in range(5):
        optimizer.zero_grad()
        loss = -likelihood(model(x), y)
        loss.backward()
        optimizer.step()
        values.append(loss.item())
    with torch.no_grad(), gp.settings.fast_pred_var():
        predicted = model.eval().likelihood(model(torch.tensor([0.3])))
    return [*values, predicted.mean.item(), predicted.variance.item()]


def x_transformer():
    """The loss of an encoder and decoder, the norm of its gradient, and generated tokens."""
    from x_transformers import XTransformer

    sizes = {"num_tokens": 32, "depth": 2, "heads": 2, "max_seq_len": 16}
    options = {f"{side}_{name}": size for side in ("enc", "dec") for name, size in sizes.items()}
    model = XTransformer(dim=32, tie_token_emb=True, dec_rotary_pos_emb=True, **options)
    source, target = torch.randint(32, (2, 1, 16))
    loss = model(source, target, mask=torch.ones_like(source).bool())
    loss.backward()
    norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    return [loss.item(), norm.item(), *model.generate(source, target[:, :1], 4)[0].tolist()]


def zuko_flow():
    """The log-density of a neural spline flow, and a sample from it."""
    import zuko

    flow = zuko.flows.NSF(3, 5, transforms=3, hidden_features=[16] * 2)
    x, context = torch.randn(8, 3), torch.randn(8, 5)
    loss = -flow(context).log_prob(x).mean()
    loss.backward()
    return [loss.item(), *flow(context[0]).sample().tolist()]


def torchinfo_summary():
    """The parameters, multiplications and half-kilobytes of input that a summary counts."""
    import torchinfo

    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(144, 2))
    summary = torchinfo.summary(model, input_size=(2, 1, 8, 8), verbose=0)
    return [summary.total_params, summary.total_mult_adds, summary.total_input // 512]


if __name__ == "__main__":
    library_tasks.TASKS[:] = [
        lightning_autoencoder,
        gpytorch_regression,
        x_transformer,
        zuko_flow,
        torchinfo_summary,
    ]
    sys.exit(library_tasks.main(sys.argv[1:]))
