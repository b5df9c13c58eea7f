"""Greedy decoding through unmodified transformers, in tokens a second. It downloads the model.

python decoding.py                           # PyTorch
python -m rushlight decoding.py              # rushlight, eager
python -m rushlight --compile decoding.py    # rushlight, compiled
"""

import argparse
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=64)
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32).eval()
    # Prompts of different lengths, so that later runs meet new sizes too.
    for repeats in (1, 9, 17):
        prompt = tokenizer("The lamp was lit at dusk, and " * repeats, return_tensors="pt")
        start = time.perf_counter()
        ids = model.generate(
            **prompt, max_new_tokens=args.tokens, min_new_tokens=args.tokens, do_sample=False
        )[0].tolist()
        rate = args.tokens / (time.perf_counter() - start)
        print(f"{rate:5.1f} tokens/s  {tokenizer.decode(ids[-12:])!r}")


if __name__ == "__main__":
    main()
