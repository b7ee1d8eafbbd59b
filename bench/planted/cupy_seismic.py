"""Propagates a seismic wave through a grid and records the ground motion at one receiver.

The slow version reads the receiver's sample back after every tick. The fix leaves the samples on
the GPU and reads the whole seismogram at the end.
"""

import sys
import time

import cupy as cp
import numpy as np

WARMUP = 3
STEPS = 100
TICKS_PER_STEP = 200
SIDE = 2560
BLOCK = (128, 2)
GRID = (SIDE // BLOCK[0], SIDE // BLOCK[1])

# The next field overwrites the previous one, of which each thread needs only its own cell.
SOURCE = r"""
extern "C" __global__ void propagate(const float* __restrict__ current,
                                     float* __restrict__ previous,
                                     float* __restrict__ samples, int tick, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x >= side - 1 || y >= side - 1) return;
  const int i = y * side + x;
  const float around = current[i - 1] + current[i + 1] + current[i - side] + current[i + side];
  const float next = 2.0f * current[i] - previous[i] + 0.25f * (around - 4.0f * current[i]);
  previous[i] = next;
  if (x == side / 3 && y == side / 4) samples[tick] = next;
}
"""


def main(slow: bool) -> None:
    propagate = cp.RawKernel(SOURCE, "propagate")
    ground = np.zeros((SIDE, SIDE), dtype=np.float32)
    ground[SIDE // 2, SIDE // 2] = 1000.0
    current = cp.asarray(ground)
    previous = cp.asarray(ground)
    seismogram = np.zeros((WARMUP + STEPS) * TICKS_PER_STEP, dtype=np.float32)
    samples = cp.asarray(seismogram)
    side = np.int32(SIDE)

    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            cp.cuda.Device().synchronize()
            start = time.perf_counter()
        for tick in range(step * TICKS_PER_STEP, (step + 1) * TICKS_PER_STEP):
            propagate(GRID, BLOCK, (current, previous, samples, np.int32(tick), side))
            current, previous = previous, current
            if slow:
                seismogram[tick] = samples[tick].item()  # fault: sync-in-loop
    if not slow:
        seismogram = cp.asnumpy(samples)
    cp.cuda.Device().synchronize()
    elapsed = time.perf_counter() - start

    print(f"checksum {np.abs(seismogram).sum(dtype=np.float64):.3f}")
    print(f"steps {WARMUP + STEPS} step_ms {1000 * elapsed / STEPS:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(slow=sys.argv[1] == "slow")
