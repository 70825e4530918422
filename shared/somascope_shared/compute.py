"""Where models run: on CUDA when there is a GPU, otherwise on a fixed number of threads."""

import ctypes
import functools
import importlib.util
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from somascope_shared.settings import Settings

if TYPE_CHECKING:
    import onnxruntime
    import torch

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_devices_used: set[str] = set()


def thread_limits(threads: int) -> dict[str, str]:
    """The environment that keeps a new process's libraries from each starting a pool per core."""
    # Threads that spin while they wait make a job ten times slower when the cores are shared.
    return dict.fromkeys(_THREAD_VARIABLES, str(threads)) | {"OMP_WAIT_POLICY": "PASSIVE"}


def gpu_is_usable() -> bool:
    """Whether the models' libraries see a GPU. They are large, so another process asks them."""
    device = Settings().device
    if device == "cpu" or (device == "auto" and not _has_driver()):
        return False
    question = (
        "import torch; exit(not torch.cuda.is_available())"
        if importlib.util.find_spec("torch")
        else "import onnxruntime; exit(onnxruntime.get_device() != 'GPU')"
    )
    return subprocess.run([sys.executable, "-Pc", question], capture_output=True).returncode == 0


def _has_driver() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def device_in_use() -> str:
    return "cuda" if "cuda" in _devices_used else "cpu"


@functools.cache
def torch_device() -> "torch.device":
    import torch

    choice = Settings().device
    if choice == "auto":
        choice = "cuda" if torch.cuda.is_available() else "cpu"
    _devices_used.add(choice)
    return torch.device(choice)


def onnx_session(model: Path, *, gpu: bool = True) -> "onnxruntime.InferenceSession":
    """Load an ONNX model. `gpu=False` keeps one too small to gain from a GPU on the processor."""
    import onnxruntime

    settings = Settings()
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    wanted = ["CUDAExecutionProvider"] if gpu and settings.device != "cpu" else []
    providers = [name for name in wanted if name in onnxruntime.get_available_providers()]
    if providers:
        onnxruntime.preload_dlls()  # the CUDA libraries that pip installed
    session = onnxruntime.InferenceSession(model, options, [*providers, "CPUExecutionProvider"])
    if "CUDAExecutionProvider" in session.get_providers():
        _devices_used.add("cuda")
    return session
