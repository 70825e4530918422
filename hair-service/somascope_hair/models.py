"""Where detectors are kept: the built-in one, and those that the operator has registered."""

from pathlib import Path
from typing import TYPE_CHECKING

from somascope_shared.errors import Refusal
from somascope_shared.model_folder import digest_of, models_folder

if TYPE_CHECKING:
    from somascope_shared.storage.models import ModelStore

BUILT_IN_MODEL = "default"
BUILT_IN = Path(__file__).parent / "weights" / "detector.onnx"
SURVEYOR = BUILT_IN.with_stem("surveyor")
"""Maps markings and shafts for every detector, and finds the ends of unclipped hair."""
SURVEYOR_KEY = "hair-surveyor"
MODEL_NAME = r"^[a-z0-9][a-z0-9_-]{0,63}$"


def model_path(name: str) -> Path:
    return BUILT_IN if name == BUILT_IN_MODEL else models_folder("hair") / f"{name}.onnx"


def registered() -> list[str]:
    return [BUILT_IN_MODEL, *sorted(path.stem for path in models_folder("hair").glob("*.onnx"))]


def require_model(name: str) -> Path:
    if not model_path(name).is_file():
        raise _unknown(name)
    return model_path(name)


def stored_digest(store: "ModelStore", name: str) -> str:
    """The SHA-256 of what a name stands for now, whichever machine it was registered on."""
    if name == BUILT_IN_MODEL:
        return digest_of(BUILT_IN)
    version = store.collect().get(f"hair/{name}.onnx")
    if version is None or version.digest is None:
        raise _unknown(name)
    return version.digest


def _unknown(name: str) -> Refusal:
    remedy = "Check the name, or ask the operator to run `somascope hair register`."
    return Refusal("unknown_model", f"No detector is registered as {name}. {remedy}", field="model")
