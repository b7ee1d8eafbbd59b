"""Classifies the land cover of each pixel in a series of hyperspectral scenes.

The slow version uploads each scene from ordinary host memory. The fix keeps the scenes in pinned
memory, which lets an upload run while the scene before it is classified.
"""

import sys
import time

import torch
from torch import nn

WARMUP = 5
STEPS = 120
SCENES = 2
PIXELS = 256 * 256
BANDS = 256
HIDDEN = 1024
CLASSES = 16


def main(slow: bool) -> None:
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    scenes = [torch.empty(PIXELS, BANDS, pin_memory=not slow).uniform_() for _ in range(SCENES)]
    model = nn.Sequential(
        nn.Linear(BANDS, HIDDEN, bias=False),
        nn.ReLU(inplace=True),
        nn.Linear(HIDDEN, HIDDEN, bias=False),
        nn.ReLU(inplace=True),
        nn.Linear(HIDDEN, CLASSES, bias=False),
    ).cuda()
    buffers = [torch.empty(PIXELS, BANDS, device="cuda") for _ in range(2)]
    classified = [torch.cuda.Event() for _ in buffers]
    labels = torch.empty(WARMUP + STEPS, PIXELS, dtype=torch.int64, device="cuda")
    compute_stream = torch.cuda.current_stream()
    upload_stream = torch.cuda.Stream()

    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            torch.cuda.synchronize()
            start = time.perf_counter()
        scene = scenes[step % SCENES]
        slot = step % len(buffers)
        if slow:
            buffers[slot].copy_(scene)  # fault: pageable-copy
        else:
            # The model may still be reading the scene that was last uploaded to this buffer.
            upload_stream.wait_event(classified[slot])
            with torch.cuda.stream(upload_stream):
                buffers[slot].copy_(scene, non_blocking=True)
            compute_stream.wait_stream(upload_stream)
        torch.argmax(model(buffers[slot]), dim=1, out=labels[step])
        classified[slot].record()
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start

    print(f"checksum {labels.sum().item()}")
    print(f"steps {WARMUP + STEPS} step_ms {1000 * elapsed / STEPS:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(slow=sys.argv[1] == "slow")
