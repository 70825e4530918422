"""Where models run: on CUDA when there is a GPU, otherwise on a fixed number of threads."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from somascope_shared.settings import Settings

if TYPE_CHECKING:
    import onnxruntime
    import torch


@functools.cache
def torch_device() -> "torch.device":
    import torch

    choice = Settings().device
    if choice == "auto":
        choice = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(choice)


def onnx_session(model: Path, *, gpu: bool = True) -> "onnxruntime.InferenceSession":
    """Load an ONNX model. `gpu=False` keeps one too small to gain from a GPU on the processor."""
    import onnxruntime

    settings = Settings()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    wanted = ["CUDAExecutionProvider"] if gpu and settings.device != "cpu" else []
    providers = [name for name in wanted if name in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(model, options, [*providers, "CPUExecutionProvider"])
