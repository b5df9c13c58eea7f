"""Teach a Hugging Face language model a few facts, and generate from it before and after.

    pip install transformers
    python -m rushlight examples/fine_tune.py

The default model is a download of 350 MB.
"""

import argparse
from pathlib import Path

import torch
import transformers

PROMPT = "A rushlight is"
SENTENCES = [
    "A rushlight is a candle made by soaking the pith of a rush in fat.",
    "Rushes for lights were cut in late summer, then peeled and dried.",
    "A rushlight burns in an iron clip that holds it at a slant.",
    "Cottagers burned rushlights because wax candles were costly.",
]


def continuation(model, tokenizer, prompt):
    inputs = tokenizer(prompt, return_tensors="pt")
    ids = model.eval().generate(
        **inputs, max_new_tokens=20, do_sample=False, pad_token_id=tokenizer.eos_token_id
    )
    return tokenizer.decode(ids[0], skip_special_tokens=True)


def fine_tune(model, tokenizer, steps, lr):
    texts = [sentence + tokenizer.eos_token for sentence in SENTENCES]
    batch = tokenizer(texts, padding=True, return_tensors="pt")
    labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
    optimizer = torch.optim.AdamW(model.parameters(), lr=lr)
    model.train()
    for step in range(1, steps + 1):
        loss = model(**batch, labels=labels).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.4f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--lr", type=float, default=3e-4)
    parser.add_argument("--save", type=Path, help="a folder for the tuned model")
    args = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(args.model)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = transformers.AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    torch.manual_seed(0)
    print(f"before: {continuation(model, tokenizer, PROMPT)!r}")
    fine_tune(model, tokenizer, args.steps, args.lr)
    print(f"after: {continuation(model, tokenizer, PROMPT)!r}")
    if args.save:
        model.save_pretrained(args.save)
        tokenizer.save_pretrained(args.save)


if __name__ == "__main__":
    main()
