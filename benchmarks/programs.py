"""Times exported and scripted programs. Run it twice, and compare:

python benchmarks/programs.py
python -m rushlight benchmarks/programs.py
"""

import io
import statistics
import time

import torch
from torch import Tensor, nn


class Sequence(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = nn.LSTM(32, 64, batch_first=True), nn.Linear(64, 10)

    def forward(self, x):
        return self.head(self.lstm(x)[0][:, -1])


class Cell(nn.Module):
    """A recurrent layer written by hand, which is what script is used for."""

    def __init__(self, size):
        super().__init__()
        self.from_input, self.from_state = nn.Linear(size, 4 * size), nn.Linear(size, 4 * size)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = cell = torch.zeros_like(inputs[0])
        for x in inputs.unbind(0):
            enter, forget, new, leave = (self.from_input(x) + self.from_state(hidden)).chunk(4, 1)
            cell = forget.sigmoid() * cell + enter.sigmoid() * new.tanh()
            hidden = leave.sigmoid() * cell.tanh()
        return hidden


def convolutional():
    def stage(before, after):
        return nn.Conv2d(before, after, 3), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)

    return nn.Sequential(*stage(3, 16), *stage(16, 32), nn.Flatten(), nn.Linear(1152, 10))


def transformer():
    layer = nn.TransformerEncoderLayer(64, 4, 256, batch_first=True)
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)


MODELS = {
    "mlp": (lambda: nn.Sequential(nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 10)), (256,)),
    "convolutional": (convolutional, (3, 32, 32)),
    "lstm": (Sequence, (32, 32)),
    "transformer": (transformer, (32, 64)),
}


def milliseconds(function, warm, repeats):
    times = []
    for _ in range(warm + repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[warm:])


def time_export(name, make, shape):
    model, x = make().eval(), torch.randn(16, *shape)

    def export():
        return torch.export.export(model, (x,), dynamic_shapes=({0: torch.export.Dim("batch")},))

    print(f"export {name}: {milliseconds(export, 1, 3):.3f} ms")
    torch.export.save(export(), file := io.BytesIO())
    file.seek(0)
    run = torch.export.load(file).module()
    with torch.no_grad():
        torch.testing.assert_close(run(x), model(x), rtol=1e-4, atol=1e-4)
        print(f"run loaded {name}: {milliseconds(lambda: run(x), 10, 50):.3f} ms")


def time_script():
    cell, inputs = torch.jit.script(Cell(64)), torch.randn(20, 16, 64)
    optimizer = torch.optim.SGD(cell.parameters(), lr=0.01)

    def step():
        optimizer.zero_grad()
        cell(inputs).square().mean().backward()
        optimizer.step()

    print(f"train scripted cell: {milliseconds(step, 10, 50):.3f} ms")


if __name__ == "__main__":
    torch.manual_seed(0)
    for name, (make, shape) in MODELS.items():
        time_export(name, make, shape)
    time_script()
