"""Scores batches with a network while a background job counts word pairs for a search index.

The slow version runs the job in a thread. It is pure Python and holds the GIL, so the scoring loop
waits for the GIL whenever a result has come. The fix runs the job in a process of its own.
"""

import collections
import multiprocessing
import multiprocessing.synchronize
import random
import sys
import threading
import time

import torch
from torch import nn

WARMUP = 5
STEPS = 40
BATCH = 32768
WIDTH = 4096
LAYERS = 3
MAX_DOCUMENTS = 5000


def build_index(stop: multiprocessing.synchronize.Event) -> None:
    words = random.Random(0).choices([f"word{i}" for i in range(200)], k=100_000)
    pairs: collections.Counter[str] = collections.Counter()
    for _ in range(MAX_DOCUMENTS):
        if stop.is_set():
            break
        for i in range(1, len(words)):
            pairs[f"{words[i - 1].lower()} {words[i].lower()}"] += 1  # fault: host-bound


def main(slow: bool) -> None:
    # The process is forked before CUDA starts, and the thread only once the model is ready.
    context = multiprocessing.get_context("fork")
    stop = context.Event()
    indexer: threading.Thread | multiprocessing.context.ForkProcess
    if not slow:
        indexer = context.Process(target=build_index, args=(stop,), daemon=True)
        indexer.start()

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    layers = []
    for _ in range(LAYERS):
        layers += [nn.Linear(WIDTH, WIDTH, device="cuda", dtype=torch.bfloat16), nn.GELU()]
    model = nn.Sequential(*layers)
    batch = torch.randn(BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    model(batch)

    if slow:
        indexer = threading.Thread(target=build_index, args=(stop,), daemon=True)
        indexer.start()

    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            torch.cuda.synchronize()
            start = time.perf_counter()
        best = model(batch).max().item()
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    stop.set()
    indexer.join()

    print(f"best score {best:.5f}")
    print(f"steps {WARMUP + STEPS} step_ms {1000 * elapsed / STEPS:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(slow=sys.argv[1] == "slow")
