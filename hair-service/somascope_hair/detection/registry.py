"""Detectors by name: the built-in one, and those that the operator has registered."""

import functools
from pathlib import Path

from somascope_hair.detection.detector import BUILT_IN, Detector
from somascope_hair.requests import BUILT_IN_MODEL
from somascope_shared.errors import Refusal
from somascope_shared.settings import Settings


def model_path(name: str) -> Path:
    return BUILT_IN if name == BUILT_IN_MODEL else Settings().models_dir / "hair" / f"{name}.onnx"


def registered() -> list[str]:
    return [BUILT_IN_MODEL, *sorted(path.stem for path in model_path("any").parent.glob("*.onnx"))]


def load_detector(name: str = BUILT_IN_MODEL) -> Detector:
    """Loaded on first use and kept, until its file is registered anew."""
    path = model_path(name)
    if not path.is_file():
        raise Refusal(
            "unknown_model",
            f"model: No detector is registered as {name}. Use one of {', '.join(registered())}, "
            "or ask the operator to run `somascope hair register`.",
            field="model",
        )
    return _load(path, path.stat().st_mtime_ns)


def install(model: bytes, path: Path) -> None:
    """Put a model in place in one step, once it has been seen to load: workers may be running."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_bytes(model)
    try:
        Detector(draft)
    except Exception:  # ONNX Runtime's errors have no common base
        draft.unlink()
        raise Refusal(
            "unsupported_model",
            "This ONNX file was not written by `somascope hair train`. Register the .pt file.",
        ) from None
    draft.replace(path)


@functools.lru_cache(maxsize=4)
def _load(path: Path, version: int) -> Detector:
    return Detector(path)
