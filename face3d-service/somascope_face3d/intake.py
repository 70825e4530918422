"""From uploads to templates."""

import json
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass

import numpy as np

from somascope_face3d.camera import Camera
from somascope_face3d.face import Face, find_face
from somascope_face3d.reading import read_scan
from somascope_face3d.schemas import RefusedScan
from somascope_face3d.template import TEMPLATE, Templates, make_template, model_version
from somascope_shared.arrays import Mask
from somascope_shared.errors import Refusal
from somascope_shared.uploads import Upload

BLOCK_SCANS = 100


@dataclass(frozen=True)
class Intake:
    templates: Templates
    """Of the scans that were accepted, in order."""
    refused: list[RefusedScan]

    @property
    def accepted(self) -> Mask:
        count = len(self.templates) + len(self.refused)
        return ~np.isin(np.arange(count), [scan.index for scan in self.refused])


def read_face(upload: Upload, camera: Camera) -> Face:
    with upload.blamed():
        return find_face(read_scan(upload, camera))


def take_in(
    scans: Sequence[tuple[Upload, Camera]],
    progress: Callable[[float], None],
    checkpoints: MutableMapping[str, bytes],
) -> Intake:
    """Make a template of each scan, or note why not. A block that is done is not done again."""
    blocks = []
    refused: list[RefusedScan] = []
    for start in range(0, len(scans), BLOCK_SCANS):
        key = f"templates-{model_version()}-{start}"
        saved = checkpoints.get(key)
        if saved is None:
            block = range(start, min(start + BLOCK_SCANS, len(scans)))
            saved = _packed_block(scans, block, progress)
            if len(scans) > BLOCK_SCANS:
                checkpoints[key] = saved
        refusals, _, templates = saved.partition(b"\n")
        blocks.append(np.frombuffer(templates, TEMPLATE))
        refused += map(RefusedScan.model_validate, json.loads(refusals))
    if len(refused) == len(scans):
        first = refused[0]
        with scans[0][0].blamed():
            raise Refusal(first.code, f"No scan could be used. {first.name}: {first.detail}")
    return Intake(np.concatenate(blocks), refused)


def _packed_block(
    scans: Sequence[tuple[Upload, Camera]], block: range, progress: Callable[[float], None]
) -> bytes:
    """A line of JSON for the refusals, then the templates."""
    templates, refusals = [], []
    for index in block:
        upload, camera = scans[index]
        try:
            templates.append(make_template(read_face(upload, camera)).tobytes())
        except Refusal as refusal:
            detail = refusal.detail.removeprefix(f"{upload.field}: ")
            refusals.append(
                {"index": index, "name": upload.name, "code": refusal.code, "detail": detail}
            )
        progress((index + 1) / len(scans))
    return b"".join([json.dumps(refusals).encode(), b"\n", *templates])
