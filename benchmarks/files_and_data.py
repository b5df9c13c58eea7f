"""Time saving and loading a checkpoint, and an epoch of `DataLoader` over small samples.

    python files_and_data.py     # needs torch==2.13.0 beside rushlight

Each figure is the best of several runs, with the file in the page cache. rushlight's load verifies
checksums and PyTorch's does not. The exit status is 1 if rushlight is slower at anything.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

TENSORS = 125


class Rows:
    """A dataset as users write them, which a loader can only index one sample at a time."""

    def __init__(self, features, labels):
        self.features, self.labels = features, labels

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.features[index], self.labels[index]


def measure(args):
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    def epoch(dataset, **options):
        loader = DataLoader(dataset, batch_size=64, shuffle=True, **options)
        return lambda: sum(len(labels) for _, labels in loader)

    size = args.megabytes * 10**6 // (4 * TENSORS)
    state = {f"layer{number}.weight": torch.rand(size) for number in range(TENSORS)}
    features, labels = torch.rand(args.samples, 32), torch.randint(10, (args.samples,))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pt")
        tasks = {
            f"save {args.megabytes} MB": lambda: torch.save(state, path),
            f"load {args.megabytes} MB": lambda: torch.load(path),
            "epoch, TensorDataset": epoch(TensorDataset(features, labels)),
            "epoch, rows of tensors": epoch(Rows(features, labels)),
            "epoch, rows of arrays": epoch(Rows(features.numpy(), labels.tolist())),
            "epoch, two workers": epoch(Rows(features, labels), num_workers=2),
        }
        return {
            name: min(timeit.repeat(task, number=1, repeat=args.repeat))
            for name, task in tasks.items()
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"megabytes": 500, "samples": 50_000, "repeat": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--measure", action="store_true", help="time whichever `torch` is imported")
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure(args)))
        return
    script = [__file__, "--measure", *sys.argv[1:]]
    ours, peer = (
        json.loads(subprocess.check_output([sys.executable, *prefix, *script]))
        for prefix in (["-m", "rushlight"], [])
    )
    print(f"{'ms':24}{'rushlight':>10}{'PyTorch':>10}")
    for name, seconds in ours.items():
        print(f"{name:24}{seconds * 1e3:10.1f}{peer[name] * 1e3:10.1f}")
    sys.exit(any(seconds > peer[name] for name, seconds in ours.items()))


if __name__ == "__main__":
    main()
