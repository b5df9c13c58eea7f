"""Greedy decoding through unmodified transformers, in tokens a second. It downloads the model.

python decoding.py                           # PyTorch
python -m rushlight decoding.py              # rushlight, eager
python -m rushlight --compile decoding.py    # rushlight, compiled
"""

import argparse
import itertools
import statistics
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--dtype", default="float32")
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    dtype = getattr(torch, args.dtype)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=dtype).eval()
    times: list[float] = []
    model.register_forward_pre_hook(lambda *_: times.append(time.perf_counter()))
    # Prompts of different lengths, so that every run meets new sizes.
    for repeats in (1, 9, 17, 4, 2):
        prompt = tokenizer("The lamp was lit at dusk, and " * repeats, return_tensors="pt")
        times.clear()
        start = time.perf_counter()
        ids = model.generate(
            **prompt, max_new_tokens=args.tokens, min_new_tokens=args.tokens, do_sample=False
        )[0].tolist()
        whole = args.tokens / (time.perf_counter() - start)
        token = 1 / statistics.median(b - a for a, b in itertools.pairwise(times))
        text = tokenizer.decode(ids[-8:])
        print(f"{whole:5.1f} tokens/s in all, {token:5.1f} at the median token  {text!r}")


if __name__ == "__main__":
    main()
