"""`somascope hair`: training, registering and scoring detectors."""

import functools
import importlib.util
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from somascope_hair.models import BUILT_IN, BUILT_IN_MODEL, MODEL_NAME, model_path, registered
from somascope_hair.vocabulary import Filter, Method, Preprocessing
from somascope_shared.paths import FILE, FOLDER, NEW_FILE, NEW_FOLDER

if TYPE_CHECKING:
    from somascope_hair.lab.evaluation.trials import Table

SCALE = click.FloatRange(1, 40)
FINE_TUNING_RATE = 0.0007


def _new_name(ctx: click.Context, param: click.Parameter, name: str) -> str:
    if name == BUILT_IN_MODEL or not re.fullmatch(MODEL_NAME, name):
        raise click.BadParameter(
            f"Use lower-case letters, digits, - and _, and not {BUILT_IN_MODEL}."
        )
    return name


name_option = click.option(
    "--name", required=True, callback=_new_name, help="What requests will give as `model`."
)
scale_option = click.option(
    "--um-per-px", type=SCALE, required=True, help="The photographs' scale."
)
quartered_option = click.option(
    "--quartered",
    is_flag=True,
    help="Labels are unreliable along the two centre lines as well as the edges.",
)


@click.group()
def commands() -> None:
    """Train, register and evaluate hair detectors."""


@commands.command()
@click.argument("model", type=NEW_FILE)
@click.option(
    "--labels", type=FOLDER, help="Labelled photographs to learn from beside the simulator."
)
@click.option("--um-per-px", type=SCALE, help="Their scale.")
@quartered_option
@click.option("--first", type=click.IntRange(1), help="Use only this many photographs, by name.")
@click.option("--start", type=FILE, help="The .npz weights of an earlier run.")
@click.option(
    "--epochs", type=click.IntRange(1), default=100, show_default=True, help="Of 2,000 crops each."
)
@click.option("--rate", type=click.FloatRange(0, 0.1), default=0.003, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--folds",
    type=click.IntRange(2, 10),
    help="Train this many models instead, and score each on the people that it did not see.",
)
def train(
    model: Path,
    labels: Path | None,
    um_per_px: float | None,
    quartered: bool,
    first: int | None,
    start: Path | None,
    epochs: int,
    rate: float,
    seed: int,
    folds: int | None,
) -> None:
    """Train a YOLO root-and-tip detector, and write it to MODEL as ONNX."""
    _need_ultralytics()
    from somascope_hair.detection.detector import Detector
    from somascope_hair.lab.evaluation.trials import score_photographs
    from somascope_hair.lab.training import recipe
    from somascope_hair.labels import folds_of, read_labelled

    if (labels or folds) and not (labels and um_per_px):
        raise click.UsageError("--labels needs --um-per-px, and --folds needs both.")
    labelled = read_labelled(labels, um_per_px, quartered=quartered) if labels and um_per_px else []
    labelled, schedule = labelled[:first], recipe.Schedule(epochs, rate, seed)
    held_out = folds_of(labelled, folds) if folds else []
    checkpoint = model.with_suffix(".npz")
    networks = recipe.train(labelled, schedule, start, checkpoint, click.echo, held_out)
    if not folds:
        recipe.save(networks[0], model)
        return
    trials = []
    for number, (network, rows) in enumerate(zip(networks, held_out, strict=True), 1):
        fold = model.with_stem(f"{model.stem}-fold{number}")
        recipe.save(network, fold)
        # The built-in surveyor may have learnt from these very photographs.
        detector = Detector(fold, surveyor=fold)
        trials += [(labelled[row], detector) for row in rows]
    _print("cross-validated", score_photographs(trials))


@commands.command("fine-tune")
@click.argument("labels", type=FOLDER)
@scale_option
@name_option
@click.option(
    "--epochs", type=click.IntRange(1), default=15, show_default=True, help="Of 2,000 crops each."
)
def fine_tune(labels: Path, um_per_px: float, name: str, epochs: int) -> None:
    """Train the built-in detector further on a lab's own labels, and register the result.

    LABELS holds images/ and hairs.csv, with columns image, root_x, root_y, tip_x and tip_y.
    """
    _need_ultralytics()
    from somascope_hair.lab.training import recipe
    from somascope_hair.labels import read_labelled

    start = BUILT_IN.with_suffix(".npz")
    schedule = recipe.Schedule(epochs, FINE_TUNING_RATE)
    labelled, model = read_labelled(labels, um_per_px), model_path(name)
    (network,) = recipe.train(labelled, schedule, start, model.with_suffix(".npz"), click.echo)
    recipe.save(network, model)
    click.echo(f"Registered. Send model={name} to use it.")


@commands.command()
@click.argument("model", type=FILE)
@name_option
@click.option(
    "--um-per-px",
    type=SCALE,
    help="The scale at which a .pt model saw its training pictures, after any resizing.",
)
def register(model: Path, name: str, um_per_px: float | None) -> None:
    """Offer MODEL to callers: an Ultralytics pose model (.pt), or the .onnx that `train` wrote.

    A pose model's keypoints must run from root to tip. Loading a .pt file can run any code that
    is in it, so register only files that you trust.
    """
    from somascope_hair.detection.registry import install

    if model.suffix == ".onnx":
        install(model.read_bytes(), model_path(name))
    elif um_per_px is None:
        raise click.UsageError("An Ultralytics model needs --um-per-px.")
    else:
        _need_ultralytics()
        from somascope_hair.lab.training.export import convert

        install(convert(model, um_per_px), model_path(name))
    click.echo(f"Registered. Send model={name} to use it.")


@commands.command()
def models() -> None:
    """List the detectors that callers can name, and their files."""
    for name in registered():
        click.echo(f"{name}\t{model_path(name)}")


@commands.command()
@click.argument("folder", type=NEW_FOLDER)
@click.option(
    "--pairs", type=click.IntRange(1), default=8, show_default=True, help="Of each difficulty."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--removed",
    type=click.FloatRange(0, 0.9),
    default=0.06,
    show_default=True,
    help="The share of hairs that go altogether.",
)
def simulate(folder: Path, pairs: int, seed: int, removed: float) -> None:
    """Write easy, medium and hard shave pairs at 12 µm a pixel, with their truth, to FOLDER."""
    from somascope_hair.lab.evaluation.folders import write_pairs
    from somascope_hair.lab.evaluation.pairs import TruePair
    from somascope_hair.lab.simulation.scenes import DIFFICULTIES, shave_pair

    levels = [level for level in DIFFICULTIES for _ in range(pairs)]
    seeds = enumerate(levels, seed * len(levels))
    write_pairs(
        folder,
        (TruePair.simulated(level, *shave_pair(n, level, removed=removed)) for n, level in seeds),
    )


@commands.command()
@click.argument("folder", type=FOLDER)
@scale_option
@click.option("--model", default=BUILT_IN_MODEL, show_default=True, help="A registered detector.")
@quartered_option
@click.option("--last", type=click.IntRange(1), help="Score only this many photographs, by name.")
@click.option(
    "--altered",
    is_flag=True,
    help="Track each photograph against zoomed, darkened and tinted copies of itself instead.",
)
@click.option(
    "--method",
    "methods",
    type=click.Choice(get_args(Method)),
    multiple=True,
    default=get_args(Method),
)
@click.option("--filter", "kind", type=click.Choice(get_args(Filter)), default="kth_law")
@click.option("--preprocessing", type=click.Choice(get_args(Preprocessing)), default="none")
@click.option(
    "--wrong-sites",
    type=click.IntRange(0),
    default=0,
    help="Also try this many pairs of different sites.",
)
@click.option(
    "--roc", type=NEW_FILE, help="Draw the correlation method's ROC curves to this picture."
)
def evaluate(
    folder: Path,
    um_per_px: float,
    model: str,
    quartered: bool,
    last: int | None,
    altered: bool,
    methods: tuple[Method, ...],
    kind: Filter,
    preprocessing: Preprocessing,
    wrong_sites: int,
    roc: Path | None,
) -> None:
    """Score a labelled FOLDER: pairs with a truth.csv, or photographs with a hairs.csv."""
    from somascope_hair import tracking
    from somascope_hair.detection.registry import load_detector
    from somascope_hair.lab.evaluation import trials
    from somascope_hair.lab.evaluation.alterations import score_alterations
    from somascope_hair.lab.evaluation.folders import read_pairs
    from somascope_hair.lab.evaluation.roc import draw
    from somascope_hair.labels import read_labelled

    detector = load_detector(model)
    if not (folder / "truth.csv").exists():
        if roc or wrong_sites:
            raise click.UsageError(
                "--roc and --wrong-sites need a folder of pairs, with a truth.csv."
            )
        labelled = read_labelled(folder, um_per_px, quartered=quartered)[-(last or 0) :]
        if altered:
            _print("altered copies", score_alterations(labelled, detector))
        else:
            _print("detection", trials.score_photographs((each, detector) for each in labelled))
        return
    if altered or last:
        raise click.UsageError(
            "--altered and --last need a folder of photographs, with a hairs.csv."
        )
    detected = trials.detect_pairs(read_pairs(folder, um_per_px), detector)
    trackers: dict[Method, trials.Tracker] = {
        "assignment": tracking.track_by_assignment,
        "correlation": functools.partial(
            tracking.track_by_correlation, kind=kind, preprocessing=preprocessing
        ),
    }
    for method in methods:
        _print(method, trials.score_tracker(detected, trackers[method]))
        if wrong_sites:
            accepted, tried = trials.wrongly_accepted(detected, trackers[method], wrong_sites)
            click.echo(f"{accepted} of {tried} pairs of different sites were accepted.\n")
    if roc:
        curves = trials.roc_curves(detected, kind, preprocessing)
        roc.write_bytes(draw(curves))
        for curve in curves:
            click.echo(f"{curve.name}: {curve.summary}")


@commands.command()
@click.argument("name", type=click.Choice(["widths", "unclipped", "marked", "reduction"]))
@click.option("--model", default=BUILT_IN_MODEL, show_default=True, help="A registered detector.")
@click.option("--repeats", type=click.IntRange(1), default=8, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def challenge(name: str, model: str, repeats: int, seed: int) -> None:
    """Score a detector on simulated tones and gloss, long hair, instruments or hair removal."""
    import numpy as np

    from somascope_hair.detection.registry import load_detector
    from somascope_hair.lab.evaluation.challenges import CHALLENGES

    _print(name, CHALLENGES[name](load_detector(model), np.random.default_rng(seed), repeats))


@commands.command()
@click.argument("name", type=click.Choice(["chances", "unclipped"]))
@click.option("--repeats", type=click.IntRange(1), default=10, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def fit(name: str, repeats: int, seed: int) -> None:
    """Print the constants that must be fitted again when a built-in network changes."""
    import numpy as np

    from somascope_hair.lab.evaluation import fitting

    work = fitting.chances if name == "chances" else fitting.unclipped
    _print(name, work(np.random.default_rng(seed), repeats))


def _print(title: str, table: "Table") -> None:
    click.echo(f"{title:<24}" + "".join(f"{name:>17}" for name in table))
    for measure in next(iter(table.values())):
        values = (column[measure] for column in table.values())
        cells = ("-" if math.isnan(value) else f"{value:.4g}" for value in values)
        click.echo(f"{measure:<24}" + "".join(f"{cell:>17}" for cell in cells))
    click.echo()


def _need_ultralytics() -> None:
    if not importlib.util.find_spec("ultralytics"):
        raise click.ClickException(
            "This needs Ultralytics. Install Somascope with its [train] extra."
        )
