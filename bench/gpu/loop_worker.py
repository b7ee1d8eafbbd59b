"""Decodes in a graph or eagerly, or trains.

After its imports it prints its pid, and leaves the GPU alone until it has read a line. Each line
holds a number of steps, and is answered with each step's time.
"""

import argparse
import importlib
import itertools
import json
import os
import sys

import torch
from torch_worker import make_decode_step, make_training_step, time_ns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loop", choices=["graph", "eager", "training"])
    parser.add_argument("--ballast-gib", type=int, default=0)
    arguments = parser.parse_args()
    training = arguments.loop == "training"
    needed = "torch._dynamo" if training else "transformers.models.llama.modeling_llama"
    importlib.import_module(needed)
    print(os.getpid(), flush=True)
    first = input()
    ballast = torch.empty(arguments.ballast_gib << 30, dtype=torch.uint8, device="cuda")
    step = make_training_step() if training else make_decode_step(arguments.loop == "graph")
    torch.cuda.synchronize()
    torch.cuda.profiler.start()

    def whole_step() -> None:
        step()
        torch.cuda.synchronize()

    for line in itertools.chain([first], sys.stdin):
        print(json.dumps([time_ns(whole_step) for _ in range(int(line))]), flush=True)
    del ballast


if __name__ == "__main__":
    main()
