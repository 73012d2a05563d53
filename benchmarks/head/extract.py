"""python -m benchmarks.head.extract DATA STATES [SECONDS]

Reads each response of the sample once, and keeps its hidden states and its log-odds of Yes in the
folder STATES. It stops after SECONDS, with exit status 3, and resumes where it stopped.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.head.sample import MODEL, key_of, prompts_of, questions
from langgraph_jury.models.local import weights
from langgraph_jury.models.local.prefixes import Prefixes, shared_length
from langgraph_jury.models.local.tails import read_tails
from langgraph_jury.models.local.template import ChatTemplate


@torch.inference_mode()
def extract(data, folder, seconds):
    model, tokenizer = weights.load(MODEL, None, None)
    template, prefixes = ChatTemplate(tokenizer), Prefixes(model)
    yes, no = tokenizer.convert_tokens_to_ids(["Yes", "No"])
    deadline, first = time.monotonic() + seconds, None
    for name, pairs in questions(data):
        responses = {key_of(p): p for pair in pairs for p in (prompts_of(pair, s) for s in "ab")}
        if not (unread := [key for key in responses if not (folder / f"{key}.npz").exists()]):
            continue
        if time.monotonic() > deadline:
            sys.exit(3)
        prompts = [
            template.tokens_of([{"role": "user", "content": prompt}])
            for key in unread
            for prompt in responses[key]
        ]
        first = first or prompts[0]
        shared = shared_length([first, *prompts])
        states, _ = prefixes.read(first[:shared])
        logits, hidden = read_tails(model, states, [prompt[shared:] for prompt in prompts])
        odds = (logits[:, yes] - logits[:, no]).chunk(len(unread))
        for key, own_odds, own in zip(unread, odds, hidden.chunk(len(unread)), strict=True):
            np.savez(folder / f"{key}.npz", log_odds=own_odds.numpy(), hidden=own.numpy())
        print(time.strftime("%X"), name, len(pairs), "pairs", len(unread), "responses", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    extract(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else np.inf)
