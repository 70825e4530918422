"""Keeps glibc from handing each freed array back to the system, only to fault it in again."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4
MID_SIZED = {M_TRIM_THRESHOLD: 128 << 20, M_MMAP_THRESHOLD: 32 << 20, M_MMAP_MAX: 65536}
EVERYTHING = {M_TRIM_THRESHOLD: -1, M_MMAP_MAX: 0}


def keep_mid_sized_arrays() -> None:
    """For the life of the process."""
    _tune(MID_SIZED)


@contextmanager
def keeping_large_arrays() -> Iterator[None]:
    """For a loop that makes and frees the same large arrays at every step. Then they go back."""
    _tune(EVERYTHING)
    try:
        yield
    finally:
        _tune(MID_SIZED)


def _tune(options: dict[int, int]) -> None:
    with suppress(AttributeError):  # it is not glibc
        libc = ctypes.CDLL(None)
        for option, value in options.items():
            libc.mallopt(option, value)
        libc.malloc_trim(0)
