import platform
import resource

import numpy as np
import psutil
import pytest

from somascope_shared.allocator import keeping_large_arrays

LARGE = 200 << 20


def faults_in_filling():
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    np.ones(LARGE, np.uint8)
    return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators are left alone")
def test_a_large_array_is_reused_within_a_loop_and_given_back_after_it():
    with keeping_large_arrays():
        faults_in_filling()
        again, held = faults_in_filling(), psutil.Process().memory_info().rss

    assert again < 20
    assert psutil.Process().memory_info().rss < held - 0.9 * LARGE
