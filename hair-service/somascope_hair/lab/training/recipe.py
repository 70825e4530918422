"""From labelled photographs and the simulator to a detector's weights."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from somascope_hair.detection.registry import install
from somascope_hair.lab.training.crops import Bank
from somascope_hair.lab.training.examples import Kind, make_examples
from somascope_hair.lab.training.export import export
from somascope_hair.lab.training.network import LOSSES, build_network, save_weights
from somascope_hair.lab.training.trainer import Learner
from somascope_hair.labels import Labelled
from somascope_hair.photos.photo import WORKING_UM_PER_PX
from somascope_shared.arrays import Indices
from somascope_shared.compute import torch_device
from somascope_shared.settings import Settings

CROPS_PER_EPOCH = 2000
EXAMPLES_PER_EPOCH = 15
BATCH = 10
MOST_EXAMPLES = 1800
"""Each takes 2 MB."""
SHARES = np.array([0.35, 0.26, 0.14, 0.16, 0.09])
"""Of each `Kind` in a batch. With the simulator's, a model never forgets stubble or pale hair."""
SIMULATED_ALONE = np.eye(len(Kind))[Kind.SIMULATED]
SCHOOLING = 0.25
"""The share of the time in which a new network learns from the simulator alone. It sees no labelled
photograph then, so every fold can go on from it."""
MADE_IN_TURN = (Kind.SIMULATED, Kind.RETOUCHED, Kind.SIMULATED, Kind.REPLANTED, Kind.GROWN)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    rate: float
    seed: int = 0


def train(
    labelled: Sequence[Labelled],
    schedule: Schedule,
    start: Path | None,
    checkpoint: Path,
    report: Callable[[str], None],
    held_out: Sequence[Indices] = (),
) -> list[nn.Module]:
    """A network for each set of rows that is held out, or else one that has seen every photograph.

    The first one's weights are written to `checkpoint` after each epoch, to be a later `start`.
    """
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(schedule.seed)
    torch.set_num_threads(Settings().threads)
    rng, unseen = np.random.default_rng(schedule.seed), held_out or [np.zeros(0, np.intp)]
    bank = _examples(labelled, schedule.epochs, rng, report)
    learners = [Learner(build_network(start), torch_device()) for _ in unseen]
    alone = bank.odds(SIMULATED_ALONE, unseen[0])
    mixed = [bank.odds(SHARES, rows) for rows in unseen]
    steps = schedule.epochs * CROPS_PER_EPOCH // BATCH
    schooled = round(SCHOOLING * steps) if labelled and not start else 0
    for step in range(steps):
        if step == schooled:
            for learner in learners[1:]:
                learner.network.load_state_dict(learners[0].network.state_dict())
        for learner, odds in zip(learners, [alone] if step < schooled else mixed, strict=False):
            learner.step(bank.batch(odds, BATCH, rng), schedule.rate * _rate_share(step, steps))
        if (step + 1) * BATCH % CROPS_PER_EPOCH == 0:
            save_weights(learners[0].average, checkpoint)
            named = zip(LOSSES, learners[0].losses.tolist(), strict=True)
            report(
                f"epoch {(step + 1) * BATCH // CROPS_PER_EPOCH} of {schedule.epochs}: "
                + ", ".join(f"{name} {loss:.3f}" for name, loss in named)
            )
    return [learner.average for learner in learners]


def save(network: nn.Module, model: Path) -> None:
    """Write `model` (ONNX) and, beside it as `.npz`, the weights from which to train further."""
    model.parent.mkdir(parents=True, exist_ok=True)
    save_weights(network, model.with_suffix(".npz"))
    install(export(build_network(model.with_suffix(".npz")), "ends", WORKING_UM_PER_PX), model)


def _rate_share(step: int, steps: int) -> float:
    """A short warm-up, a plateau, and a straight fall over the last 75 %."""
    return min((step + 1) / 100, 1, 0.02 + (1 - step / steps) / 0.75)


def _examples(
    labelled: Sequence[Labelled], epochs: int, rng: Generator, report: Callable[[str], None]
) -> Bank:
    capacity = min(4 * len(labelled) + EXAMPLES_PER_EPOCH * epochs, MOST_EXAMPLES)
    report(f"Preparing {capacity} examples from {len(labelled)} photographs and the simulator.")
    bank, orders = Bank(), _orders(len(labelled))
    while len(bank.examples) < capacity:
        kind, source = next(orders)
        for example in make_examples(kind, labelled[source] if kind else None, rng):
            bank.add(example, source)
    return bank


def _orders(photographs: int) -> Iterator[tuple[Kind, int]]:
    """Each labelled photograph as it is, between simulated scenes; then all other kinds in turn."""
    for source in range(photographs):
        yield from ((Kind.SIMULATED, -1), (Kind.PLAIN, source))
    for turn in itertools.count():
        for kind in MADE_IN_TURN if photographs else MADE_IN_TURN[:1]:
            yield kind, turn % photographs if kind else -1
