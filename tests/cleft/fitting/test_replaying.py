"""What a step of a fit must avoid, for a GPU to record it and to repeat it exactly."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from somascope_cleft.faces.alignment import WHOLE_FACE_TEMPLATE, align
from somascope_cleft.faces.views import Photo
from somascope_cleft.faces.windows import Cut, Windows
from somascope_cleft.fitting import adaptation, inversion
from somascope_cleft.fitting.presets import PLANS
from somascope_cleft.fitting.reconstruction import reconstruct_whole, reconstruct_windows
from somascope_cleft.generators.registry import FaceModel
from somascope_cleft.lab import stand_ins
from somascope_cleft.screening.atypical_pixels import Screening
from somascope_shared.compute import torch_device

CROSSINGS = {"lift_fresh", "_local_scalar_dense", "nonzero", "_linalg_check_errors"}
"""A CUDA graph cannot record a value that passes between Python and the GPU."""
RACE = "gradients of overlapping cells, which a GPU adds in any order"


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        name = operation.overloadpacket.__name__
        self.names.add(name)
        if (
            name == "_adaptive_avg_pool2d_backward"
            and arguments[1].shape[3] % arguments[0].shape[3]
        ):
            self.names.add(RACE)
        return operation(*arguments, **keywords or {})


def test_reading_and_sending_a_value_are_both_seen():
    with Operations() as seen:
        torch.tensor([1.0]).item()
    assert {"lift_fresh", "_local_scalar_dense"} <= seen.names


@pytest.mark.parametrize(
    ("make", "preset"),
    [
        (lambda: stand_ins.random_mobilestylegan(32), "local"),
        (lambda: stand_ins.random_stylegan2(32, 8), "paper"),
    ],
)
def test_every_step_of_a_fit_can_be_recorded_and_repeated(monkeypatch, make, preset):
    recorded = []

    def replayed(step, times, device):
        first = step()
        with Operations() as seen:
            assert torch.equal(step(), first)
        recorded.append(seen.names & {*CROSSINGS, RACE})
        return step

    for module in (inversion, adaptation):
        monkeypatch.setattr(module, "replayed", replayed)
    generator, plan = make().to(torch_device()), PLANS[preset]
    model = FaceModel("random", "", generator, stand_ins.random_shortcuts(generator))
    once = {name: replace(getattr(plan, name), steps=1) for name in ("inversion", "adaptation")}
    noise = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    face = align(Photo(noise), WHOLE_FACE_TEMPLATE)
    windows, plan = Windows.of([Cut.of(face)], torch_device()), replace(plan, **once)
    if plan.whole_face:
        reconstruct_whole([face], windows, model, plan)
    else:
        reconstruct_windows(windows, Screening.blank(windows), model, plan)
    assert recorded == [set()] * (1 + plan.whole_face)
