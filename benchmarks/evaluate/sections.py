"""Each section of the figures pages, with what produces it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    """The words after `somascope`, run in the results folder. `{data}` is the section's input."""

    words: str
    quick: str = ""
    """Options to add for a quick trial."""


@dataclass(frozen=True)
class Section:
    data: str | None
    """The file or folder that it reads, under DATA."""
    steps: tuple[Command | str, ...]
    """Commands, or the `module:function` of this package that prints it, given that path."""


_HAIR_PAIRS = "hair evaluate {data} --um-per-px 12"
_HAIR_REPEATS = {"widths": 6, "unclipped": 40, "marked": 40, "reduction": 6}
_STUBBLE = "hair evaluate {data} --um-per-px 5.54 --quartered"
_CORRELATION = (
    "--filter phase_only",
    "--filter cross_correlation",
    "--preprocessing knn",
    "--preprocessing voronoi",
    "--preprocessing binary_mask",
)
_ALL_METHODS = "--method fused --method gmds --method residual --method cascade"
_MAT_METHODS = ("--method network", "--method discriminant")

SECTIONS = {
    "hair.check": Section(
        "hair/check",
        (
            Command(f"{_HAIR_PAIRS} --method assignment --wrong-sites 40", "--wrong-sites 2"),
            Command(f"{_HAIR_PAIRS} --method correlation"),
            *(Command(f"{_HAIR_PAIRS} --method correlation {option}") for option in _CORRELATION),
        ),
    ),
    "hair.simulated": Section(
        None,
        (
            Command("hair simulate hair-pairs --seed 7", "--pairs 1"),
            Command("hair evaluate hair-pairs --um-per-px 12 --roc hair-roc.png"),
        ),
    ),
    "hair.challenges": Section(
        None,
        tuple(
            Command(f"hair challenge {name} --seed 14 --repeats {repeats}", "--repeats 1")
            for name, repeats in _HAIR_REPEATS.items()
        ),
    ),
    "hair.real": Section(
        "hair/fdu-stubble",
        (
            Command(f"{_STUBBLE} --last 45", "--last 2"),
            Command(f"{_STUBBLE} --last 5 --altered", "--last 1"),
            Command(_STUBBLE, "--last 2"),  # for the refusals: most of these were trained on
        ),
    ),
    "hair.phone": Section("hair/pad-ufes-20", ("hair:phone_photographs",)),
    "face3d.real": Section(
        "face3d/rap3df",
        (
            Command(
                f"face3d evaluate-folder {{data}} --gallery pose=front --gallery-pairs --published "
                f"{_ALL_METHODS} --out face3d-real"
            ),
            Command(
                "face3d evaluate-folder {data} --gallery pose=front --gallery-pairs --no-cohort"
            ),
        ),
    ),
    "face3d.check": Section(
        "face3d/check",
        (
            Command(
                f"face3d evaluate-folder {{data}} --gallery expression=neutral "
                f"{_ALL_METHODS} --out face3d-check"
            ),
        ),
    ),
    "face3d.change": Section(
        "face3d/ict_facekit", ("face3d_change:accuracy", "face3d_change:pairs")
    ),
    "face3d.clinic": Section("face3d", ("face3d_clinic:clinic",)),
    "face3d.sites": Section("face3d/ict_facekit", ("face3d:sites",)),
    "face3d.terrains": Section(None, ("face3d:terrains",)),
    "face3d.mesh": Section("face3d/meshmonk", ("face3d:mesh",)),
    "face3d.calibration": Section(None, ("face3d:calibration",)),
    "matti.check": Section(
        "matti/check.npz",
        tuple(Command(f"matti evaluate frames {{data}} {method}") for method in _MAT_METHODS),
    ),
    "matti.scenes": Section(
        "matti/unseen.npz",
        tuple(
            Command(f"matti evaluate scenes {{data}} --each 1000 --seed 1 {method}", "--each 3")
            for method in _MAT_METHODS
        ),
    ),
    "matti.movements": Section(
        "matti/unseen.npz",
        (Command("matti evaluate movements {data} --seed 1", "--trials 1"),),
    ),
    "matti.patients": Section(
        "matti/prints.npz",
        (Command("matti evaluate patients {data} --seed 71 --count 2100", "--count 2"),),
    ),
    "matti.recordings": Section("matti/exports", ("matti:recordings",)),
    "matti.plantar": Section("matti/exports/emed_test.lst", ("matti:plantar",)),
    "cleft.scores": Section("cleft", (Command("cleft evaluate {data}", "--limit 6 --repeats 2"),)),
    "cleft.generators": Section("cleft/stylegan2_tiny_random.npz", ("cleft:generators",)),
}
