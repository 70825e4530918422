"""The detector that a job is to use: its study's, or else the one that the name stands for now."""

import functools
import tempfile
from pathlib import Path

from sqlalchemy import bindparam, select

from somascope_hair.detection.detector import Detector
from somascope_hair.detection.registry import load_detector
from somascope_hair.models import BUILT_IN, SURVEYOR, SURVEYOR_KEY, stored_digest
from somascope_shared.errors import Refusal
from somascope_shared.model_folder import digest_of
from somascope_shared.operations import Run
from somascope_shared.storage.models import ModelStore
from somascope_shared.studies.subjects import pin_model
from somascope_shared.tables.studies import DEFAULT_STUDY, Study, StudyRecord, Subject, shown_id

_FILED_IN = select(Subject.study_id).join(StudyRecord).filter_by(job_id=bindparam("job"))


def detector_for(name: str, run: Run) -> Detector:
    """For `detect` and `track`, noted in the job's provenance."""
    study_id = None
    if run.job_id:
        with run.backend.db.read() as session:
            study_id = session.scalar(_FILED_IN, {"job": run.job_id})
    # `default` gathers unrelated work for years, and is not held to its first detector.
    is_held = study_id and shown_id(study_id) != DEFAULT_STUDY
    detector = study_detector(name, run, str(study_id)) if is_held else load_detector(name)
    run.models |= detector.digests(name)
    return detector


def study_detector(name: str, run: Run, study_id: str) -> Detector:
    """The versions that the study began with."""
    key = f"hair/{name}"
    with run.backend.db.read() as session:
        pinned = Study.find(session, run.project, study_id).models
    if key not in pinned or SURVEYOR_KEY not in pinned:
        present = {
            key: pinned.get(key) or stored_digest(run.backend.models, name),
            SURVEYOR_KEY: digest_of(SURVEYOR),
        }
        with run.backend.db.write() as session:
            study = Study.find(session, run.project, study_id)
            pinned = {model: pin_model(study, model, digest) for model, digest in present.items()}
    return _load_version(run.backend.models, pinned[key], pinned[SURVEYOR_KEY])


@functools.lru_cache(maxsize=4)
def _load_version(store: ModelStore, digest: str, surveyor_digest: str) -> Detector:
    """Each release ships the built-in networks of those before it."""
    shipped = {digest_of(path): path for path in BUILT_IN.parent.glob("*.onnx")}
    if (surveyor := shipped.get(surveyor_digest)) is None:
        raise Refusal(
            "model_missing", "This study began on a later release. Ask the operator to upgrade."
        )
    if digest in shipped:
        return Detector(shipped[digest], surveyor)
    if (content := store.read(digest)) is None:
        raise Refusal(
            "model_missing",
            f"This study began with the detector whose SHA-256 is {digest}, which is not stored. "
            "Ask the operator to register that file again, under any name.",
        )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "detector.onnx")).write_bytes(content)
        return Detector(path, surveyor)
