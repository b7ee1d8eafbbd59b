"""Trains a small transformer: `train.py STEPS [plain|kineto]`.

Under kineto it prints how many kernels torch.profiler saw in the steps.
"""

import contextlib
import sys

import torch
from torch.cuda import nvtx

WARM_UP = 2


def main():
    steps, mode = int(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "plain"
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(16, 128, 256).pin_memory()

    def step(name):
        with nvtx.range(name):
            with nvtx.range("forward"):
                loss = model(batch.cuda(non_blocking=True)).square().mean()
            with nvtx.range("backward"):
                loss.backward()
            with nvtx.range("optimizer"):
                optimizer.step()
                optimizer.zero_grad()

    for _ in range(WARM_UP):
        step("warm-up")
    torch.cuda.synchronize()
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    with contextlib.nullcontext() if mode == "plain" else profiler:
        for _ in range(steps):
            step("step")
        torch.cuda.synchronize()
    if mode == "kineto":
        on_gpu = [e.name for e in profiler.events() if e.device_type.name == "CUDA"]
        print(sum(not name.startswith(("Memcpy", "Memset")) for name in on_gpu))


if __name__ == "__main__":
    main()
