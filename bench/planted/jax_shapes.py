"""Evaluates a kernel density estimate for requests that hold varying numbers of points.

The slow version passes each request as it is, so JAX compiles the function again for every new
length. The fix pads all requests to one length.
"""

import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

WARMUP = 4
STEPS = 48
SAMPLES = 1 << 20
MAX_POINTS = 8192
LENGTHS = range(MAX_POINTS, MAX_POINTS - 16 * 32, -32)
BANDWIDTH = 0.05


def gaussian_density(points: jax.Array, samples: jax.Array) -> jax.Array:
    distance = (points[:, None] - samples[None, :]) * (1 / BANDWIDTH)
    return jnp.exp(-0.5 * distance**2).mean(axis=1) / (BANDWIDTH * (2 * np.pi) ** 0.5)


def main(slow: bool) -> None:
    # Otherwise each compilation takes seconds.
    os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"
    rng = np.random.default_rng(0)
    samples = jax.device_put(rng.standard_normal(SAMPLES, dtype=np.float32))
    lengths = rng.choice(LENGTHS, WARMUP + STEPS)
    requests = [rng.standard_normal(length, dtype=np.float32) for length in lengths]
    density = jax.jit(gaussian_density)

    results: list[jax.Array] = []
    for step, points in enumerate(requests):
        if step == WARMUP:
            jax.block_until_ready(results)
            start = time.perf_counter()
        if not slow:
            points = np.pad(points, (0, MAX_POINTS - len(points)))
        results.append(density(points, samples))  # fault: host-bound
    jax.block_until_ready(results)
    elapsed = time.perf_counter() - start

    print(f"mean density {np.asarray(results[-1])[: lengths[-1]].mean():.4f}")
    print(f"steps {WARMUP + STEPS} step_ms {1000 * elapsed / STEPS:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(slow=sys.argv[1] == "slow")
