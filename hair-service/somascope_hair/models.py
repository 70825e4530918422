"""Where detectors are kept: the built-in one, and those that the operator has registered."""

from pathlib import Path

from somascope_shared.errors import Refusal
from somascope_shared.settings import Settings

BUILT_IN_MODEL = "default"
BUILT_IN = Path(__file__).parent / "weights" / "detector.onnx"
MODEL_NAME = r"^[a-z0-9][a-z0-9_-]{0,63}$"


def model_path(name: str) -> Path:
    return BUILT_IN if name == BUILT_IN_MODEL else _folder() / f"{name}.onnx"


def registered() -> list[str]:
    return [BUILT_IN_MODEL, *sorted(path.stem for path in _folder().glob("*.onnx"))]


def require_model(name: str) -> Path:
    if not model_path(name).is_file():
        raise Refusal(
            "unknown_model",
            f"model: No detector is registered as {name}. Check the name, or ask the operator to "
            "run `somascope hair register`.",
            field="model",
        )
    return model_path(name)


def _folder() -> Path:
    return Settings().models_dir / "hair"
