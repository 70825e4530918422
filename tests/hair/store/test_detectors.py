import hashlib

from somascope_hair.detection.registry import install
from somascope_hair.models import BUILT_IN, SURVEYOR, SURVEYOR_KEY, model_path
from somascope_hair.store.detectors import study_detector
from somascope_shared.backend import Backend
from somascope_shared.model_folder import digest_of
from somascope_shared.operations import Run
from somascope_shared.settings import Settings
from somascope_shared.storage.migrate import migrate
from somascope_shared.tables.studies import Study


def test_a_study_keeps_its_detector_when_the_name_is_registered_again(tmp_path, monkeypatch):
    monkeypatch.setenv("SOMASCOPE_MODELS_DIR", str(tmp_path / "models"))
    run = Run()
    run.backend = Backend(Settings(data_dir=tmp_path / "data"))
    migrate(run.backend.db)
    with run.backend.db.write() as session:
        session.add_all(studies := [Study(project=run.project, name=name) for name in "ab"])

    digests = []
    for study in studies:
        model = BUILT_IN.read_bytes() + b"\x32\x01" + study.name.encode()  # ONNX's `doc_string`
        install(model, model_path("ours"))
        digests.append(f"sha256:{hashlib.sha256(model).hexdigest()}")
        study_detector("ours", run, study.id)

    assert [study_detector("ours", run, study.id).network.digest for study in studies] == digests
    with run.backend.db.read() as session:
        assert session.get(Study, study.id).models[SURVEYOR_KEY] == digest_of(SURVEYOR)
