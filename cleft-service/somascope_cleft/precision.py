"""The number format that the networks run in."""

import functools

import torch

from somascope_shared.compute import torch_device


@functools.cache
def fast_dtype() -> torch.dtype:
    """bfloat16 where the hardware computes in it. Emulated, it is slower than float32."""
    if torch_device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
