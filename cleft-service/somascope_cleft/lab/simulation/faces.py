"""Faces of nobody, drawn by the generator, and portraits with something drawn on them."""

import numpy as np
import torch

from somascope_cleft.faces.detection import find_faces
from somascope_cleft.faces.landmarks import named_points
from somascope_cleft.faces.views import Photo
from somascope_cleft.features.precision import one_thread
from somascope_cleft.generators.base import Generator
from somascope_cleft.lab.simulation.anomalies import KINDS, draw_anomaly
from somascope_cleft.lab.simulation.canvas import Canvas
from somascope_cleft.vocabulary import Side
from somascope_cleft.window import FRAME_PX, Window
from somascope_shared.arrays import Picture
from somascope_shared.errors import Refusal

PORTRAIT = Window(top=32, left=40, bottom=248, right=216)


@one_thread()
def generated_face(
    generator: Generator, seed: int, truncation: float = 0.7, window: Window = PORTRAIT
) -> Picture:
    """Lower `truncation` keeps it nearer the average face."""
    size = generator.latent_size
    z = [np.random.default_rng(s).standard_normal((n, size), "f4") for s, n in ((seed, 1), (0, 64))]
    w = generator.map(torch.from_numpy(np.vstack(z)).to(generator.device))
    ws = w[1:].mean(0).lerp(w[:1], truncation).expand(1, generator.style_count, -1)
    image = generator.synthesise(ws, window.rescaled(FRAME_PX, generator.resolution))[0]
    levels = (image.permute(1, 2, 0) + 1) * 127.5
    return levels.clamp(0, 255).round().byte().contiguous().cpu().numpy()


def canvas_of(portrait: Picture) -> Canvas:
    """For an upright portrait of one face."""
    if not (meshes := find_faces(Photo(portrait))):
        raise Refusal("no_face", "No face was found to draw on.")
    points = named_points(meshes[0])
    return Canvas(portrait, points, scale=abs(points["left_eye"] - points["right_eye"]) / 64)


def with_drawn(portrait: Picture, kind: str, side: Side, severity: float, seed: int = 0) -> Picture:
    canvas = canvas_of(portrait)
    draw_anomaly(canvas, np.random.default_rng(seed), [KINDS[kind]], side, severity)
    return canvas.picture()
