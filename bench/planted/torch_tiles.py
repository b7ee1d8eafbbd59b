"""Scores batches of 64 x 64 satellite tiles, uploading the next batch while one is scored.

The slow version keeps the batches in ordinary host memory, from which an upload is slow and blocks
the caller in spite of non_blocking. The fix keeps them in pinned memory.
"""

import sys
import time

import torch

WARMUP = 4
STEPS = 110
TILES = 32768
PIXELS = 64 * 64
LAYERS = 3


def score(tiles: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    features = tiles.half()
    for layer in range(LAYERS):
        features = (features @ weights[layer]).relu_()
    return features.mean(dtype=torch.float32)


def main(slow: bool) -> None:
    torch.manual_seed(0)
    weights = torch.randn(LAYERS, PIXELS, PIXELS, dtype=torch.half, device="cuda") / PIXELS**0.5
    shape = (TILES, PIXELS)
    buffers = [torch.randint(256, shape, dtype=torch.uint8, device="cuda") for _ in range(2)]
    batches = [torch.empty(shape, dtype=torch.uint8, pin_memory=not slow) for _ in buffers]
    for batch, buffer in zip(batches, buffers, strict=True):
        batch.copy_(buffer)
    total = torch.zeros((), device="cuda")

    compute = torch.cuda.current_stream()
    upload = torch.cuda.Stream()
    scored = [torch.cuda.Event() for _ in buffers]
    for event in scored:
        event.record(compute)

    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            torch.cuda.synchronize()
            start = time.perf_counter()
        slot = step % 2
        upload.wait_event(scored[slot])
        with torch.cuda.stream(upload):
            buffers[slot].copy_(batches[slot], non_blocking=True)  # fault: pageable-copy
        compute.wait_stream(upload)
        total += score(buffers[slot], weights)
        scored[slot].record(compute)
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start

    print(f"mean score {total.item() / (WARMUP + STEPS):.3f}")
    print(f"steps {WARMUP + STEPS} step_ms {1000 * elapsed / STEPS:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(slow=sys.argv[1] == "slow")
