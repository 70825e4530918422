"""MobileStyleGAN as its author released it, run by OpenVINO in float32."""

import sys

import numpy as np
from answering import answer


def draw(folder: str, z: list[list[float]]) -> str:
    sys.modules["openvino_telemetry"] = None  # so that it takes its stub, which reports nothing
    import openvino

    core, x = openvino.Core(), np.array(z, np.float32)
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    for name in ("MappingNetwork", "SynthesisNetwork"):
        x = core.compile_model(f"{folder}/{name}.xml", "CPU", settings)(x)[0]
    np.save(path := f"{folder}/image.npy", x)
    return path


answer(draw)
