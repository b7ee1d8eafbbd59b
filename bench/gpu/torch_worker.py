"""The worker for what needs PyTorch: the training step, and the peers, which start from Python."""

import argparse
import ctypes
import itertools
import json
import os
import sys
import time
from collections.abc import Callable
from functools import cache, partial

import torch

Stop = Callable[[], None]


def make_training_step() -> Callable[[], None]:
    """A transformer so small that the GPU waits for the launches."""
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 8, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6, enable_nested_tensor=False).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(8, 64, 256, device="cuda")

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()

    return step


@cache
def make_decode_step(in_graph: bool = True) -> Callable[[], None]:
    """One token of an 8-layer Llama."""
    import transformers  # Here, because only this workload needs it.

    config = transformers.LlamaConfig(
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=8,
        num_attention_heads=32,
        num_key_value_heads=8,
    )
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(config).to(torch.bfloat16).eval()
        token = torch.ones(1, 1, dtype=torch.long)
        position = torch.zeros(1, 1, dtype=torch.long)
        mask = torch.ones(1, 1, 1, 512, dtype=torch.bool)
    past = transformers.StaticCache(config=config, max_cache_len=512)

    def decode() -> None:
        with torch.no_grad():
            result = model(token, past_key_values=past, position_ids=position, attention_mask=mask)
            token.copy_(result.logits.argmax(-1))

    with torch.cuda.stream(torch.cuda.Stream()):
        decode()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    if in_graph:
        with torch.cuda.graph(graph):
            decode()

    tokens = itertools.count(1)

    def step() -> None:
        # Each token takes one more of the cache's places.
        if next(tokens) % 500 == 0:
            past.reset()
        if in_graph:
            graph.replay()
        else:
            decode()

    return step


def decode_tokens(count: int) -> None:
    for _ in range(count):
        make_decode_step()()
    torch.cuda.synchronize()


def start_kineto(output: str, stacks: bool = False, shapes: bool = False) -> Stop:
    kinds = torch.profiler.ProfilerActivity
    # Stacks and shapes belong to the records of the host's operators.
    activities = [kinds.CUDA, kinds.CPU] if stacks else [kinds.CUDA]
    profiler = torch.profiler.profile(
        activities=activities, with_stack=stacks, record_shapes=shapes
    )
    profiler.start()

    def stop() -> None:
        profiler.stop()
        profiler.export_chrome_trace(f"{output}.json")

    return stop


def start_proton(output: str, context: str = "shadow") -> Stop:
    import triton.profiler as proton  # Here, because the other contenders do without Triton.

    proton.start(output, data="trace", context=context)
    stop: Stop = proton.finalize
    return stop


PROFILERS: dict[str, Callable[[str], Stop]] = {
    "kineto": start_kineto,
    "kineto-stacks": partial(start_kineto, stacks=True),
    "kineto-shapes": partial(start_kineto, stacks=True, shapes=True),
    "proton": start_proton,
    "proton-python": partial(start_proton, context="python"),
}


def time_ns(action: Callable[[], None]) -> int:
    start = time.perf_counter_ns()
    action()
    return time.perf_counter_ns() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", help="libworkloads.so, to run in place of the training step")
    parser.add_argument("--profiler", choices=PROFILERS)
    parser.add_argument("--output", default="", help="the profiler's file, less its extension")
    arguments = parser.parse_args()

    # Libraries print to standard output, which carries the replies.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    torch.cuda.synchronize()
    if arguments.workloads:
        run_workload = ctypes.CDLL(arguments.workloads).run_workload
        run_workload.restype = ctypes.c_char_p
        run_workload(b"launch", ctypes.c_long(1))
    else:
        step = make_training_step()
        step()
    if arguments.profiler:
        stop = PROFILERS[arguments.profiler](arguments.output)
    print(json.dumps({"pid": os.getpid()}), file=replies)

    for line in sys.stdin:
        name, count = line.split()
        if name == "stop":
            reply = json.dumps({"ns": time_ns(stop)})
        elif arguments.workloads:
            reply = run_workload(name.encode(), ctypes.c_long(int(count))).decode()
        elif name == "capture":
            with torch.cuda.profiler.profile():
                reply = json.dumps({"ns": time_ns(step)})
        elif name == "decode":
            reply = json.dumps({"ns": time_ns(partial(decode_tokens, int(count))) / int(count)})
        else:
            action = (lambda: decode_tokens(1)) if name == "stream" else step
            each = [time_ns(action) for _ in range(int(count))]
            reply = json.dumps({"ns": sum(each) / len(each), "each": each})
        print(reply, file=replies)
    if arguments.profiler:
        os._exit(0)  # A peer that was not told to stop has nothing to write.


if __name__ == "__main__":
    main()
