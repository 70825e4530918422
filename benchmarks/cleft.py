"""Times the default cleft score against the paper's preset, on one face and one generator.

python benchmarks/cleft.py [--generator NAME] [--photo FILE] [--pictures FOLDER]
"""

import resource
import statistics
import sys
import time
from pathlib import Path

import click
import torch

from somascope_cleft import jobs
from somascope_cleft.demo import samples
from somascope_cleft.names import DEFAULT_GENERATOR
from somascope_cleft.precision import fast_dtype
from somascope_cleft.schemas import ScoreRequest
from somascope_shared.compute import torch_device
from somascope_shared.operations import Run
from somascope_shared.uploads import Upload


@click.command()
@click.option("--generator", default=DEFAULT_GENERATOR)
@click.option("--photo", type=click.File("rb"), help="By default, the demo's face with a cleft.")
@click.option("--pictures", type=click.Path(file_okay=False, path_type=Path))
def main(generator, photo, pictures):
    torch.set_num_threads(1)
    clock = time.perf_counter if torch_device().type == "cuda" else time.process_time
    upload = Upload.of(photo.read() if photo else samples()[0].files[0][2])

    def timed(preset):
        """The whole job: decoding, landmarks, fit, score and pictures."""
        run, start = Run(), clock()
        result = jobs.score(ScoreRequest(photo=upload, preset=preset, generator=generator), run)
        return clock() - start, result, run

    print(f"{generator} on {torch_device()} in {fast_dtype()}; first job {timed('local')[0]:.1f} s")
    seconds = {}
    for preset, repeats in (("local", 5), ("paper", 1)):
        times, (result, *_), (run, *_) = zip(*(timed(preset) for _ in range(repeats)), strict=True)
        seconds[preset] = statistics.median(times)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak_gb = peak / (1e9 if sys.platform == "darwin" else 1e6)
        print(f"{preset}: {seconds[preset]:.2f} s, {peak_gb:.2f} GB, anomaly {result.anomaly}")
        if pictures:
            pictures.mkdir(parents=True, exist_ok=True)
            for name, content in run.files.items():
                (pictures / f"{preset}-{name}").write_bytes(content)
    print(f"The default is {seconds['paper'] / seconds['local']:.0f} times as fast.")


if __name__ == "__main__":
    main()
