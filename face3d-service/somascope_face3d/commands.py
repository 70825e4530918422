"""`somascope face3d`: rebuild what ships with the service, and score it."""

from pathlib import Path

import click

from somascope_face3d.calibration import METHODS, Method

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
ict_argument = click.argument("ict_face", type=EXISTING_FILE)


@click.group()
def commands() -> None:
    """Train and evaluate the 3D face service."""


@commands.command("build-model")
@ict_argument
def build_model(ict_face: Path) -> None:
    """Reduce the ICT face model (an npz; see the model card) to the one that ships."""
    from somascope_face3d.model import WEIGHTS
    from somascope_face3d.training import face_model

    face_model.save(face_model.reduce(face_model.read_ict(ict_face)), WEIGHTS / "face_model.npz")
    click.echo("Wrote face_model.npz. Run `train` and then `calibrate`.")


@commands.command()
@ict_argument
@click.option("--studio", default=150, show_default=True, help="People before studio scanners.")
@click.option("--consumer", default=250, show_default=True, help="People before depth cameras.")
def train(ict_face: Path, studio: int, consumer: int) -> None:
    """Learn the template's drift and the fusion from simulated people."""
    import numpy as np

    from somascope_face3d.model import WEIGHTS
    from somascope_face3d.training.face_model import read_ict
    from somascope_face3d.training.template import learn, simulate

    head = read_ict(ict_face)
    learnt = learn([simulate(head, "studio", studio, 1), simulate(head, "consumer", consumer, 2)])
    np.savez(WEIGHTS / "template.npz", **vars(learnt))
    click.echo("Wrote template.npz. Run `calibrate`.")


@commands.command()
@ict_argument
@click.option("--studio", default=850, show_default=True, help="People before studio scanners.")
@click.option("--consumer", default=500, show_default=True, help="People before depth cameras.")
def calibrate(ict_face: Path, studio: int, consumer: int) -> None:
    """Set the built-in thresholds, on other simulated people."""
    from somascope_face3d.calibration import BUILT_IN
    from somascope_face3d.training.calibration import built_in_calibration
    from somascope_face3d.training.face_model import read_ict
    from somascope_face3d.training.template import simulate

    head = read_ict(ict_face)
    cohorts = [simulate(head, "studio", studio, 3), simulate(head, "consumer", consumer, 4)]
    BUILT_IN.write_text(built_in_calibration(cohorts).model_dump_json() + "\n")
    click.echo("Wrote calibration.json.")


@commands.command("evaluate-folder")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, default=["fused"])
@click.option(
    "--gallery", metavar="COLUMN=VALUE", help="The scans to enrol; else each one's first."
)
@click.option("--gallery-pairs", is_flag=True, help="Score gallery against probes, not all pairs.")
@click.option("--out", type=click.Path(path_type=Path), help="A folder for matrices and plots.")
def evaluate(
    folder: Path, methods: list[Method], gallery: str | None, gallery_pairs: bool, out: Path | None
) -> None:
    """Score methods on a folder with an index.csv (file, person) and any intrinsics.json."""
    from somascope_face3d.evaluation.folder import evaluate_folder

    for result, files in evaluate_folder(folder, methods, gallery, gallery_pairs=gallery_pairs):
        click.echo(result.model_dump_json())
        if out:
            out.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (out / f"{result.method}-{name}").write_bytes(content)
