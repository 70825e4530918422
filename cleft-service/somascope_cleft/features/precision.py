"""How the networks round: the order of their sums, and the bits that a GPU keeps."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def one_thread() -> Iterator[None]:
    """For thousands of small operations, which threads slow tenfold when the cores are busy.

    It also keeps sums in one order, so that a score does not depend on the thread setting.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def tensor_cores() -> Iterator[None]:
    """Lets a GPU's convolutions round their inputs to 10 bits, as StyleGAN2's own training does.

    In whole float32, the only repeatable gradients that cuDNN has take four times as long.
    """
    allowed, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, True
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = allowed
