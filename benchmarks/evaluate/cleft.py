"""How nearly the project's two generators draw what their authors' code draws, in float32."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.peers import Peer, python_with
from benchmarks.reporting import table
from somascope_cleft.generators.base import Generator
from somascope_cleft.generators.checkpoints import read_checkpoint
from somascope_cleft.generators.mobile import MobileStyleGAN
from somascope_cleft.generators.openvino_ir import RELEASE, released_weights
from somascope_cleft.window import Window
from tests.cleft.stylegan2_files import LAYOUTS

Rows = dict[str, float]


@torch.inference_mode()
def generators(tiny: Path) -> None:
    rows = _stylegan2(tiny) | _mobilestylegan()
    table(["Against", "Largest difference"], ([name, f"{gap:.1e}"] for name, gap in rows.items()))


def _stylegan2(tiny: Path) -> Rows:
    """The file holds random weights, and what NVIDIA's code computes from them."""
    known = {name: torch.from_numpy(array) for name, array in np.load(tiny).items()}
    state = {name.removeprefix("state/"): t for name, t in known.items() if "/" in name}
    rows, whole = {}, Window.whole(32)
    for suffix, save in LAYOUTS.items():
        generator = read_checkpoint(save(state), suffix)
        rows[f"NVIDIA's StyleGAN2, saved as `{suffix}`"] = max(
            _gap(generator.map(known["z"]), known["ws"][:, 0]),
            _gap(generator.synthesise(known["ws"], whole), known["image"]),
            _gap(generator.synthesise(known["ws_plus"], whole), known["image_plus"]),
        )
    cropped = _window_gap(generator, known["ws_plus"], Window(17, 11, 27, 21))
    return rows | {"The crop of StyleGAN2's whole image": cropped}


def _mobilestylegan() -> Rows:
    generator = MobileStyleGAN(released_weights())
    z = np.random.default_rng(0).standard_normal((1, generator.latent_size), np.float32)
    with (
        tempfile.TemporaryDirectory() as folder,
        Peer(python_with("openvino"), "mobilestylegan.py") as peer,
    ):
        for name in ("MappingNetwork", "SynthesisNetwork"):
            for file in (f"{name}.xml", f"{name}.bin"):
                Path(folder, file).write_bytes(RELEASE.member(f"random_face/data/{file}"))
        theirs = torch.from_numpy(np.load(peer("draw", folder, z.tolist())))
    ws = generator.map(torch.from_numpy(z)).expand(1, generator.style_count, -1)
    ours = generator.synthesise(ws, Window.whole(generator.resolution))
    cropped = _window_gap(generator, ws, Window(600, 401, 800, 621))
    return {
        "OpenVINO's MobileStyleGAN": _gap(ours, theirs),
        "The crop of MobileStyleGAN's whole image": cropped,
    }


def _window_gap(generator: Generator, ws: torch.Tensor, window: Window) -> float:
    whole = generator.synthesise(ws, Window.whole(generator.resolution))
    return _gap(generator.synthesise(ws, window), whole[(..., *window.slices)])


def _gap(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    return float((ours - theirs).abs().max())
