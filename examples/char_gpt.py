"""Train a small character-level GPT on a text file, then sample from it.

This is an ordinary PyTorch program. Run it with either library:

    python -m rushlight examples/char_gpt.py [text.txt]
    python examples/char_gpt.py [text.txt]

Several processes can share each batch:

    python -m rushlight.distributed.run --nproc-per-node 2 examples/char_gpt.py

Without a file it learns from the language reference that ships with Python.
"""

import argparse
import collections
import io
import math
import os
import sys
import time
from pathlib import Path
from pydoc_data.topics import topics

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from tqdm import tqdm

VALIDATION_EVERY = 10  # One passage in this many is held out.
VALIDATION_BATCHES = 8
RANK, RANKS = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        batch, length, width = x.shape
        qkv = self.qkv(self.attention_norm(x)).view(batch, length, 3, self.heads, -1)
        q, k, v = qkv.permute(2, 0, 3, 1, 4).unbind(0)
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).reshape(batch, length, width))
        return x + self.mlp(x)


class GPT(nn.Module):
    def __init__(self, vocabulary, context, width, heads, depth):
        super().__init__()
        self.context = context
        self.characters = nn.Embedding(vocabulary, width)
        self.positions = nn.Embedding(context, width)
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(depth)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary))
        for embedding in (self.characters, self.positions):
            nn.init.normal_(embedding.weight, std=0.1)

    def forward(self, ids):
        x = self.characters(ids) + self.positions(torch.arange(ids.shape[1], device=ids.device))
        return self.head(self.blocks(x))

    @torch.no_grad()
    def continue_text(self, ids, count, temperature=0.8):
        for _ in range(count):
            logits = self(ids[None, -self.context :])[0, -1]
            ids = torch.cat([ids, torch.multinomial(F.softmax(logits / temperature, -1), 1)])
        return ids


def surprise(model, passages):
    """Return the mean surprise, in nats, at each character of each passage but the first."""
    return F.cross_entropy(model(passages[:, :-1]).flatten(0, 1), passages[:, 1:].flatten())


def mean_over_ranks(value):
    if RANKS == 1:
        return value
    dist.all_reduce(total := torch.tensor(value))
    return total.item() / RANKS


def read_text(path, encoding):
    if path is None:
        return "\n".join(topics[name] for name in sorted(topics))
    try:
        return path.read_text(encoding)
    except UnicodeError as error:
        sys.exit(f"{path} is not {encoding} text; name its encoding with --encoding. {error}")
    except (OSError, LookupError) as error:
        sys.exit(str(error))


def unigram_entropy(text):
    """Return the loss of a model that knows only how common each character is."""
    shares = [count / len(text) for count in collections.Counter(text).values()]
    return -sum(share * math.log(share) for share in shares)


def split(ids, length):
    """Return training and validation ids, cut from all through the text."""
    piece = max(length, min(4096, len(ids) // (4 * VALIDATION_EVERY)))
    held_out = torch.arange(len(ids)) // piece % VALIDATION_EVERY == 1
    return ids[~held_out], ids[held_out]


def draw(ids, count, length):
    """Return this rank's share of `count` passages. Every rank draws the same ones."""
    starts = torch.randint(len(ids) - length + 1, (count, 1))
    return ids[starts[RANK::RANKS] + torch.arange(length)]


def train(model, training, validation, args):
    if RANKS > 1:
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters(), lr=args.lr, betas=(0.9, 0.99))
    warm_up = max(1, args.steps // 20)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, 1.5 - 1.45 * step / args.steps, 1)
    )

    def step(passages):
        optimizer.zero_grad()
        loss = surprise(model, passages)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss.detach()

    @torch.no_grad()
    def evaluate(passages):
        return surprise(model, passages)

    if args.compile:
        step, evaluate = torch.compile(step), torch.compile(evaluate)
    held_out = [draw(validation, args.batch, args.context + 1) for _ in range(VALIDATION_BATCHES)]
    progress = tqdm(range(1, args.steps + 1), unit="step", disable=True if RANK else None)
    for number in progress:
        loss = step(draw(training, args.batch, args.context + 1)).item()
        schedule.step()
        progress.set_postfix(loss=f"{loss:.3f}", refresh=False)
        if number % args.report_every == 0 or number == args.steps:
            held_out_loss = sum(evaluate(batch).item() for batch in held_out) / len(held_out)
            loss, held_out_loss = mean_over_ranks(loss), mean_over_ranks(held_out_loss)
            tqdm.write(
                f"step {number}: training loss {loss:.4f}, validation loss {held_out_loss:.4f}"
            )


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", nargs="?", type=Path, help="a text file to learn from")
    parser.add_argument("--encoding", default="utf-8-sig")
    sizes = {"steps": 800, "batch": 16, "context": 64, "width": 128, "heads": 4, "depth": 2}
    for name, default in (sizes | {"report-every": 100, "sample": 400}).items():
        parser.add_argument(f"--{name}", type=positive, default=default)
    parser.add_argument("--lr", type=float, default=4e-3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--checkpoint", type=Path, default=Path("char_gpt.pt"))
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    if args.width % args.heads:
        parser.error("--heads must divide --width")
    if args.batch % RANKS:
        parser.error(f"the number of ranks, {RANKS}, must divide --batch")
    if not args.checkpoint.parent.is_dir():
        parser.error(f"there is no folder {args.checkpoint.parent} for the checkpoint")
    return args


def main():
    args = parse_arguments()
    sys.stdout.reconfigure(encoding="utf-8")  # The sample may have any character of the text.
    if RANKS > 1:
        dist.init_process_group("gloo")
    if RANK:
        sys.stdout = io.StringIO()  # The first rank speaks for all.
    text = read_text(args.text, args.encoding)
    if len(text) < (least := 3 * (args.context + 1)):
        sys.exit(f"the text has {len(text)} characters, and --context {args.context} needs {least}")
    alphabet = sorted(set(text))
    number_of = {character: number for number, character in enumerate(alphabet)}
    ids = torch.tensor([number_of[character] for character in text], device=args.device)

    torch.manual_seed(args.seed)
    sizes = (len(alphabet), args.context, args.width, args.heads, args.depth)
    model = GPT(*sizes).to(args.device)
    print(f"{len(text):,} characters, {len(alphabet)} different")
    print(f"{sum(p.numel() for p in model.parameters()):,} parameters")
    print(f"unigram entropy {unigram_entropy(text):.4f}")
    start = time.perf_counter()
    train(model, *split(ids, args.context + 1), args)
    if RANKS > 1:
        dist.destroy_process_group()
    if RANK:
        return
    print(f"trained in {time.perf_counter() - start:.1f} s", file=sys.stderr)

    torch.save({"model": model.state_dict(), "sizes": sizes, "alphabet": alphabet}, args.checkpoint)
    print(f"saved {args.checkpoint}\n", file=sys.stderr)
    sample = model.continue_text(ids[:8], args.sample)
    print("".join(alphabet[number] for number in sample.tolist()))


if __name__ == "__main__":
    main()
