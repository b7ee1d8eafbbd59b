"""Scores batches of DNA reads with a small network.

The slow version turns the letters into numbers one at a time in Python, which takes longer than
the network does. The fix translates a whole batch in one call.
"""

import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

WARMUP = 4
STEPS = 80
BATCHES = 8
READS = 512
LENGTH = 512
WIDTH = 1024
LAYERS = 6
CODES = {ord(base): code for code, base in enumerate("ACGT")}
TABLE = bytes.maketrans(bytes(CODES), bytes(CODES.values()))


def add_to_score(
    total: jax.Array, codes: np.ndarray, embedding: jax.Array, layers: list[jax.Array]
) -> jax.Array:
    hidden = embedding[codes.reshape(-1).astype(jnp.int32)]
    for weight in layers:
        hidden = jnp.tanh(hidden @ weight)
    return total + jnp.abs(hidden).astype(jnp.float32).mean()


add_score = jax.jit(add_to_score)


def main(slow: bool) -> None:
    # JAX reads these at its first use of the GPU. They keep its memory and compile time small.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"

    rng = np.random.default_rng(0)
    letters = rng.choice(np.frombuffer(b"ACGT", np.uint8), (BATCHES, READS, LENGTH))
    batches = [[read.tobytes() for read in batch] for batch in letters]
    embedding = jax.device_put(rng.standard_normal((len(CODES), WIDTH)).astype(np.float16))
    weights = rng.standard_normal((LAYERS, WIDTH, WIDTH), dtype=np.float32) / WIDTH**0.5
    layers = [jax.device_put(weight.astype(np.float16)) for weight in weights]
    total = jax.device_put(np.float32(0))

    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            total.block_until_ready()
            start = time.perf_counter()
        reads = batches[step % BATCHES]
        if slow:
            codes = np.array([[CODES[b] for b in r] for r in reads], np.uint8)  # fault: host-bound
        else:
            codes = np.frombuffer(b"".join(reads).translate(TABLE), np.uint8).reshape(READS, LENGTH)
        total = add_score(total, codes, embedding, layers)
    total.block_until_ready()
    elapsed = time.perf_counter() - start

    print(f"mean score {float(total) / (WARMUP + STEPS):.4f}")
    print(f"steps {WARMUP + STEPS} step_ms {1000 * elapsed / STEPS:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(slow=sys.argv[1] == "slow")
