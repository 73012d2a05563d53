"""Loads files from `export` in `datasets`, and takes one step of TRL's DPO trainer on each.

It needs only torch, datasets and trl: python benchmarks/dpo_step.py FILE.jsonl...
"""

import sys
from tempfile import TemporaryDirectory

import trl
from datasets import load_dataset

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

for path in sys.argv[1:]:
    with TemporaryDirectory() as scratch:
        rows = load_dataset("json", data_files=path, split="train", cache_dir=scratch)
        settings = trl.DPOConfig(
            scratch,
            max_steps=1,
            per_device_train_batch_size=2,
            use_cpu=True,
            bf16=False,
            save_strategy="no",
            report_to="none",
        )
        result = trl.DPOTrainer(MODEL, args=settings, train_dataset=rows).train()
    print(f"{path}: {len(rows)} rows, loss {result.training_loss:.3f}, TRL {trl.__version__}")
