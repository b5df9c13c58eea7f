"""Train a small character-level GPT on a text file, then sample from it.

This is an ordinary PyTorch program. Run it with either library:

    python -m rushlight examples/char_gpt.py [text.txt]
    python examples/char_gpt.py [text.txt]

Without a file it learns from the language reference that ships with Python.
"""

import argparse
import collections
import math
import sys
import time
from pathlib import Path
from pydoc_data.topics import topics

import torch
import torch.nn.functional as F
from torch import nn
from tqdm import tqdm

VALIDATION_EVERY = 10  # One passage in this many is held out.
VALIDATION_BATCHES = 8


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
        x = self.characters(ids) + self.positions(torch.arange(ids.shape[1]))
        return self.head(self.blocks(x))

    def loss(self, passages):
        """Return the mean surprise, in nats, at each character of each passage but the first."""
        return F.cross_entropy(self(passages[:, :-1]).flatten(0, 1), passages[:, 1:].flatten())

    @torch.no_grad()
    def continue_text(self, ids, count, temperature=0.8):
        for _ in range(count):
            logits = self(ids[None, -self.context :])[0, -1]
            ids = torch.cat([ids, torch.multinomial(F.softmax(logits / temperature, -1), 1)])
        return ids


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
    starts = torch.randint(len(ids) - length + 1, (count, 1))
    return ids[starts + torch.arange(length)]


def train(model, training, validation, args):
    optimizer = torch.optim.AdamW(model.parameters(), lr=args.lr, betas=(0.9, 0.99))
    warm_up = max(1, args.steps // 20)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, 1.5 - 1.45 * step / args.steps, 1)
    )

    def step(passages):
        optimizer.zero_grad()
        loss = model.loss(passages)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss.detach()

    evaluate = torch.no_grad()(model.loss)
    if args.compile:
        step, evaluate = torch.compile(step), torch.compile(evaluate)
    held_out = [draw(validation, args.batch, args.context + 1) for _ in range(VALIDATION_BATCHES)]
    for number in (progress := tqdm(range(1, args.steps + 1), unit="step", disable=None)):
        loss = step(draw(training, args.batch, args.context + 1)).item()
        schedule.step()
        progress.set_postfix(loss=f"{loss:.3f}", refresh=False)
        if number % args.report_every == 0 or number == args.steps:
            held_out_loss = sum(evaluate(batch).item() for batch in held_out) / len(held_out)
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
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--checkpoint", type=Path, default=Path("char_gpt.pt"))
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    if args.width % args.heads:
        parser.error("--heads must divide --width")
    if not args.checkpoint.parent.is_dir():
        parser.error(f"there is no folder {args.checkpoint.parent} for the checkpoint")
    return args


def main():
    args = parse_arguments()
    text = read_text(args.text, args.encoding)
    if len(text) < (least := 3 * (args.context + 1)):
        sys.exit(f"the text has {len(text)} characters, and --context {args.context} needs {least}")
    alphabet = sorted(set(text))
    number_of = {character: number for number, character in enumerate(alphabet)}
    ids = torch.tensor([number_of[character] for character in text])

    torch.manual_seed(args.seed)
    sizes = (len(alphabet), args.context, args.width, args.heads, args.depth)
    model = GPT(*sizes)
    print(f"{len(text):,} characters, {len(alphabet)} different")
    print(f"{sum(p.numel() for p in model.parameters()):,} parameters")
    print(f"unigram entropy {unigram_entropy(text):.4f}")
    start = time.perf_counter()
    train(model, *split(ids, args.context + 1), args)
    print(f"trained in {time.perf_counter() - start:.1f} s", file=sys.stderr)

    torch.save({"model": model.state_dict(), "sizes": sizes, "alphabet": alphabet}, args.checkpoint)
    print(f"saved {args.checkpoint}\n", file=sys.stderr)
    sample = model.continue_text(ids[:8], args.sample)
    print("".join(alphabet[number] for number in sample.tolist()))


if __name__ == "__main__":
    main()
