"""Picks the product to feature in each subscriber's newsletter, one batch of subscribers a step.

The slow version filters the whole mailing list against the opt-outs again for every batch. The fix
filters it once.
"""

import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

WARMUP = 5
STEPS = 72
SUBSCRIBERS = 150_000
SEGMENTS = 4096
PRODUCTS = 32768
FEATURES = 512
BATCH = 8192


def eligible_segments(segments: list[int], opted_out: set[int]) -> np.ndarray:
    kept = [segment for subscriber, segment in enumerate(segments) if subscriber not in opted_out]
    return np.array(kept, dtype=np.int32)


def add_recommendations(
    checksum: jax.Array, tastes: jax.Array, products: jax.Array, batch: np.ndarray
) -> jax.Array:
    scores = jnp.dot(tastes[batch], products, precision=jax.lax.Precision.HIGHEST)
    return checksum + scores.argmax(axis=1).astype(jnp.uint32).sum()


recommend = jax.jit(add_recommendations)


def main(slow: bool) -> None:
    # JAX reads these at its first use of the GPU. A job this short gains nothing from autotuning.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["XLA_FLAGS"] = "--xla_gpu_enable_triton_gemm=false --xla_gpu_autotune_level=0"

    rng = np.random.default_rng(0)
    segments = rng.integers(SEGMENTS, size=SUBSCRIBERS).tolist()
    opted_out = set(rng.integers(SUBSCRIBERS, size=SUBSCRIBERS // 50).tolist())
    tastes = jax.device_put(rng.standard_normal((SEGMENTS, FEATURES), dtype=np.float32))
    products = jax.device_put(rng.random((FEATURES, PRODUCTS), dtype=np.float32))
    checksum = jax.device_put(np.zeros((), dtype=np.uint32))
    eligible = eligible_segments(segments, opted_out)

    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            checksum.block_until_ready()
            start = time.perf_counter()
        if slow:
            eligible = eligible_segments(segments, opted_out)  # fault: host-bound
        first = step * BATCH % (len(eligible) - BATCH)
        checksum = recommend(checksum, tastes, products, eligible[first : first + BATCH])
    checksum.block_until_ready()
    elapsed = time.perf_counter() - start

    print(f"checksum {int(checksum)}")
    print(f"steps {WARMUP + STEPS} step_ms {1000 * elapsed / STEPS:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(slow=sys.argv[1] == "slow")
