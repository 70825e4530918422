"""`somascope cleft ...`: generators, references, training and evaluation."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

import click

from somascope_cleft.vocabulary import DEFAULT_GENERATOR, MapName, Preset
from somascope_shared.paths import FILE, FOLDER, NEW_FILE

generator_option = click.option("--generator", default=DEFAULT_GENERATOR, show_default=True)
preset_option = click.option("--preset", type=click.Choice(get_args(Preset)), default="local")


@click.group()
def commands() -> None:
    """Register generators, build references, and train and evaluate the cleft score."""


@commands.command()
@click.argument("name")
@click.argument("checkpoint")
def register(name: str, checkpoint: str) -> None:
    """Make a StyleGAN2 of FFHQ-framed faces available as generator=NAME.

    CHECKPOINT is an NVIDIA .pkl, a rosinality .pt or a .safetensors file, as a path or as
    hf://OWNER/MODEL/FILE. No code in it is run.
    """
    from somascope_cleft.generators import registry

    model = registry.register(name, checkpoint)
    click.echo(f"Registered {name}, {model.generator.resolution} px, SHA-256 {model.digest}.")
    click.echo(f"For percentiles, run: somascope cleft reference CONTROLS --generator {name}")


@commands.command()
def generators() -> None:
    """List the generators that requests can name."""
    from somascope_cleft.generators import registry

    click.echo("\n".join(registry.registered()))


@commands.command()
@click.argument("controls", type=FOLDER)
@generator_option
@preset_option
@click.option("--listed", is_flag=True, help="Take the reference part of CONTROLS/faces.csv.")
@click.option("--limit", type=click.IntRange(1), help="Take only the first so many photographs.")
@click.option("--output", type=NEW_FILE, help="Write it here, and leave the installation as it is.")
def reference(
    controls: Path,
    generator: str,
    preset: Preset,
    listed: bool,
    limit: int | None,
    output: Path | None,
) -> None:
    """Base percentiles on the photographs of typical faces in the folder CONTROLS."""
    from somascope_cleft.appraisal import Appraiser, Sitting
    from somascope_cleft.cohorts import build_reference
    from somascope_cleft.dataset import listed_faces, read_file
    from somascope_cleft.scoring.reference import save_reference
    from somascope_shared.operations import Run

    if listed:
        paths = [face.path for face in listed_faces(controls, "reference")]
    else:
        paths = sorted(path for path in controls.rglob("[!.]*") if path.is_file())
    built, cohort = build_reference(
        Appraiser.load(generator, preset),
        list(map(str, paths[:limit])),
        lambda name: Sitting(read_file(Path(name))),
        Run(),
    )
    for each in cohort.refused:
        click.echo(f"Left out {each.photograph}: {each.detail}", err=True)
    click.echo(
        f"Wrote the scores of {len(cohort.scores)} controls to {save_reference(built, output)}."
    )


@commands.command()
@click.argument("network", type=click.Choice(["pointer", "screener", "yardsticks"]))
@click.argument("data", type=FOLDER)
@click.option("--output", type=NEW_FILE, required=True)
@click.option("--steps", default=1600, show_default=True)
@click.option("--generated", default=0, show_default=True, help="Generated faces to add.")
@click.option("--start", type=FILE, help="Weights to go on from, in place of ImageNet's.")
@click.option("--seed", default=0, show_default=True, help="Of the examples.")
@click.option("--rate", default=1.0, show_default=True, help="Lower keeps more of --start.")
@click.option("--leave-out", multiple=True, help="A kind that the screener must not see, or `all`.")
def train(
    network: str,
    data: Path,
    output: Path,
    steps: int,
    generated: int,
    start: Path | None,
    seed: int,
    rate: float,
    leave_out: tuple[str, ...],
) -> None:
    """Train one of the service's own models on the faces that DATA/faces.csv lists."""
    from safetensors.torch import load_file

    from somascope_cleft.lab.simulation.anomalies import KINDS
    from somascope_cleft.lab.training import loop, pointer, screener, sources, yardsticks

    if unknown := set(leave_out) - {*KINDS, "all"}:
        raise click.BadParameter(f"{unknown.pop()} is not `all` or one of {', '.join(KINDS)}.")
    faces, weights = sources.gather_sources(data, generated), load_file(start) if start else None
    if network == "yardsticks":
        output.write_bytes(yardsticks.train_yardsticks(list(yardsticks.fit_typical(faces))))
    elif network == "pointer":
        examples = loop.make_examples(pointer.example, faces, steps * loop.BATCH, seed)
        output.write_bytes(pointer.train_pointer(examples, steps, weights, rate).packed())
    else:
        example = partial(screener.example, left_out=KINDS if "all" in leave_out else leave_out)
        examples = loop.make_examples(example, faces, steps * loop.BATCH, seed)
        output.write_bytes(screener.train_screener(examples, steps, weights, rate).packed())


@commands.command()
@click.argument("data", type=FOLDER)
@generator_option
@preset_option
@click.option("--map", "map_name", type=click.Choice(get_args(MapName)), default="pse")
@click.option("--limit", type=int, help="Score only this many typical faces.")
@click.option("--repeats", default=30, show_default=True, help="Faces for each alteration.")
@click.option("--development", is_flag=True, help="Take the faces and kinds that are for tuning.")
@click.option("--screener", type=FILE, help="Measure detection alone, with this screener.")
@click.option("--unscreened", is_flag=True, help="Measure detection alone, with no screener.")
def evaluate(
    data: Path,
    generator: str,
    preset: Preset,
    map_name: MapName,
    limit: int | None,
    repeats: int,
    development: bool,
    screener: Path | None,
    unscreened: bool,
) -> None:
    """Measure detection, bias and repeatability on the test split in DATA."""
    from somascope_cleft.appraisal import Appraiser
    from somascope_cleft.lab.evaluation.figures import Evaluation
    from somascope_cleft.screening.atypical_pixels import load_screener

    appraiser = Appraiser.load(generator, preset, map_name)
    if altered := screener or unscreened:
        network = load_screener(screener) if screener else None
        appraiser = replace(appraiser, screener=network, typical=None)
    evaluation = Evaluation(appraiser, data, limit, repeats, development=development)
    for name, value in evaluation.detection() if altered else evaluation.everything():
        click.echo(f"{name}: {value:.3f}" if isinstance(value, float) else f"{name}: {value}")
