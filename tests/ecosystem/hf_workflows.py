"""transformers' `pipeline` and `Trainer`, with the output of hf_tasks.py."""

import sys
import tempfile

import hf_tasks
import torch
import transformers
from hf_tasks import GPT2, MINILM, SENTENCES


def pipelines():
    """Eight greedy token ids, then features of a batch that a DataLoader pads."""
    generate = transformers.pipeline("text-generation", GPT2)
    (text,) = generate("The lighthouse", max_new_tokens=8, do_sample=False, return_tensors=True)
    features = transformers.pipeline("feature-extraction", MINILM)(SENTENCES, batch_size=2)
    return text["generated_token_ids"][-8:] + [rows[0][0][0] for rows in features]


def trainer():
    """Four losses, the loss of an evaluation, and the last two again after resuming."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    data = [{**tokenizer(text), "label": i // 2} for i, text in enumerate(SENTENCES)]

    def train(folder, checkpoint=None):
        model = transformers.AutoModelForSequenceClassification.from_pretrained(MINILM)
        torch.manual_seed(0)
        model.classifier.reset_parameters()
        settings = transformers.TrainingArguments(
            folder,
            per_device_train_batch_size=2,
            max_steps=4,
            learning_rate=2e-4,
            logging_steps=1,
            save_steps=2,
            report_to="none",
            disable_tqdm=True,
            dataloader_pin_memory=False,
        )
        run = transformers.Trainer(model, settings, train_dataset=data, processing_class=tokenizer)
        run.train(checkpoint)
        return run, [entry["loss"] for entry in run.state.log_history if "loss" in entry]

    with tempfile.TemporaryDirectory() as folder:
        run, losses = train(folder)
        _, resumed = train(folder, f"{folder}/checkpoint-2")
        return [*losses, run.evaluate(data)["eval_loss"], *resumed[2:]]


if __name__ == "__main__":
    hf_tasks.TASKS[:] = [pipelines, trainer]
    sys.exit(hf_tasks.main(sys.argv[1:]))
