"""Decodes in a graph or eagerly, or trains. Prints each step's time.

After its imports it prints an empty line, and leaves the GPU alone until it has read one.
"""

import argparse
import importlib
import json
import time

import torch
from torch_worker import make_decode_step, make_training_step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loop", choices=["graph", "eager", "training"])
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--ballast-gib", type=int, default=0)
    arguments = parser.parse_args()
    training = arguments.loop == "training"
    needed = "torch._dynamo" if training else "transformers.models.llama.modeling_llama"
    importlib.import_module(needed)
    print(flush=True)
    input()
    ballast = torch.empty(arguments.ballast_gib << 30, dtype=torch.uint8, device="cuda")
    step = make_training_step() if training else make_decode_step(arguments.loop == "graph")
    torch.cuda.synchronize()
    torch.cuda.profiler.start()
    each_ns = []
    for _ in range(arguments.steps):
        start = time.perf_counter_ns()
        step()
        torch.cuda.synchronize()
        each_ns.append(time.perf_counter_ns() - start)
    del ballast
    print(json.dumps(each_ns))


if __name__ == "__main__":
    main()
