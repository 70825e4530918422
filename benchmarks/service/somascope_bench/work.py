"""Processor-bound work. `python -m somascope_bench.work TURNS COUNT` is the plain loop of it."""

import sys
import time


def turn(turns: int) -> int:
    return sum(number * number % 7 for number in range(turns))


if __name__ == "__main__":
    turns, count = map(int, sys.argv[1:])
    began, used = time.perf_counter(), time.process_time()
    for _ in range(count):
        turn(turns)
    print(time.perf_counter() - began, time.process_time() - used)
