"""Runs a kernel that Triton compiles, and one that NVRTC does."""

import cupy
import torch
import triton
import triton.language as tl

SOURCE = """extern "C" __global__ void nvrtc_kernel(float* x) {
  float value = x[threadIdx.x];
  for (int i = 0; i < 200000; ++i) value = value * value + 0.1f;
  x[threadIdx.x] = value;
}"""


@triton.jit
def triton_kernel(x, size: tl.constexpr):
    offsets = tl.program_id(0) * size + tl.arange(0, size)
    tl.store(x + offsets, tl.load(x + offsets) + 1)


data = torch.zeros(1 << 28, device="cuda")
for _ in range(5):
    triton_kernel[(data.numel() // 1024,)](data, 1024)
kernel = cupy.RawKernel(SOURCE, "nvrtc_kernel", options=("--generate-line-info",))
kernel((1000,), (256,), (cupy.asarray(data),))
torch.cuda.synchronize()
