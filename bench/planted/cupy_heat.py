"""Simulates heat spreading through a plate and records the temperatures along its middle row.

The slow version downloads the whole plate to pinned memory at every step, to keep one row of it.
The fix collects the rows on the GPU and downloads them once.
"""

import sys
import time

import cupy as cp
import cupyx
import numpy as np

WARMUP = 4
STEPS = 170
SUBSTEPS = 16
SIDE = 8192
MIDDLE = SIDE // 2
BLOCK = 256

DIFFUSE = r"""
extern "C" __global__ void diffuse(const float* plate, float* next, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y;
  if (x == 0 || y == 0 || x == side - 1 || y == side - 1) return;
  const int i = y * side + x;
  next[i] = 0.2f * (plate[i] + plate[i - 1] + plate[i + 1] + plate[i - side] + plate[i + side]);
}
"""


def main(slow: bool) -> None:
    diffuse = cp.RawKernel(DIFFUSE, "diffuse")
    plate = cp.zeros((SIDE, SIDE), cp.float32)
    following = cp.zeros_like(plate)
    plate[MIDDLE - 32 : MIDDLE + 32, MIDDLE - 32 : MIDDLE + 32] = 100.0
    if slow:
        snapshot = cupyx.empty_pinned((SIDE, SIDE), np.float32)
        rows = np.empty((WARMUP + STEPS, SIDE), np.float32)
    else:
        rows = cp.empty((WARMUP + STEPS, SIDE), cp.float32)

    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            cp.cuda.Device().synchronize()
            start = time.perf_counter()
        for _ in range(SUBSTEPS):
            diffuse((SIDE // BLOCK, SIDE), (BLOCK,), (plate, following, np.int32(SIDE)))
            plate, following = following, plate
        if slow:
            plate.get(out=snapshot)  # fault: transfer-bound
            rows[step] = snapshot[MIDDLE]
        else:
            rows[step] = plate[MIDDLE]
    cp.cuda.Device().synchronize()
    elapsed = time.perf_counter() - start

    print(f"mean temperature at the centre {cp.asnumpy(rows)[:, MIDDLE].mean():.4f}")
    print(f"steps {WARMUP + STEPS} step_ms {1000 * elapsed / STEPS:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(slow=sys.argv[1] == "slow")
