"""The loop that trains each of the service's networks, on examples that are made beforehand."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from somascope_cleft.features.resnet import load_pretrained
from somascope_cleft.features.unet import WindowNetwork
from somascope_cleft.fitting.replaying import replayed
from somascope_cleft.lab.parallel import each_in_parallel
from somascope_cleft.lab.simulation.canvas import Rng
from somascope_cleft.lab.training.orthogonal import Orthogonal
from somascope_cleft.lab.training.sources import Source
from somascope_shared.arrays import Mask, Picture, Pixels
from somascope_shared.compute import torch_device

Network = TypeVar("Network", bound=nn.Module)
BATCH = 12
ADAM_RATE, ORTHOGONAL_RATE, WARMING_STEPS = 4e-3, 0.011, 10
BY_ADAM = ("head", "place", "unseen")
"""These must grow, and no normalisation follows them."""


def make_examples(
    example: Callable[[Source, Rng], Sequence[Pixels]],
    sources: Sequence[Source],
    count: int,
    seed: int = 0,
) -> list[Tensor]:
    """Each of an example's arrays, stacked over `count` examples, on the device."""

    def seeded(index: int) -> Sequence[Pixels]:
        rng = np.random.default_rng([seed, index])
        return example(sources[int(rng.integers(len(sources)))], rng)

    parts = zip(*each_in_parallel(seeded, count), strict=True)
    return [torch.from_numpy(np.stack(part)).to(torch_device()) for part in parts]


def begun(network: WindowNetwork, start: Mapping[str, Tensor] | None) -> WindowNetwork:
    """With ImageNet's weights, and over them those of `start` that fit.

    The first layer is kept as it is, which saves a quarter of the work.
    """
    load_pretrained(network.encoder)
    load_pretrained(network.context, "layer3.0.")
    own = network.state_dict()
    fitting = {n: t for n, t in (start or {}).items() if n in own and t.shape == own[n].shape}
    network.load_state_dict(fitting, strict=False)
    for layer in (network.encoder.conv1, network.encoder.bn1):
        layer.requires_grad_(False)
    return network


def with_seen(window: Picture, seen: Mask) -> Picture:
    """(4, rows, columns), as examples are kept."""
    return np.dstack([window, seen * np.uint8(255)]).transpose(2, 0, 1)


def train(
    network: Network, loss_of: Callable[[Tensor], Tensor], count: int, steps: int, rate: float
) -> Network:
    """`loss_of` takes the rows of a batch, out of `count` examples. `rate` scales every step."""
    network.to(torch_device(), memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    free = {name: each for name, each in network.named_parameters() if each.requires_grad}
    hidden = [n for n, each in free.items() if each.dim() == 4 and not n.startswith(BY_ADAM)]
    orthogonal = Orthogonal(free.pop(name) for name in hidden)
    adam = torch.optim.Adam(free.values(), betas=(0.9, 0.99), fused=True)
    batches = torch.arange(steps * BATCH, device=torch_device()).view(steps, BATCH) % count
    batch = batches[0].clone()

    def differentiate() -> Tensor:
        loss = loss_of(batch)
        network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        return loss.detach()

    find_gradients = replayed(differentiate, steps, torch_device())
    for step, chosen in enumerate(batches):
        batch.copy_(chosen)
        find_gradients()
        adam.param_groups[0]["lr"] = ADAM_RATE * rate * _pace(step, steps)
        adam.step()
        orthogonal.step(ORTHOGONAL_RATE * rate * _pace(step, steps))
    return network.eval().requires_grad_(False)


def _pace(step: int, steps: int) -> float:
    return min((step + 1) / WARMING_STEPS, 1 - step / steps)
