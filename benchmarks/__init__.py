"""Times Somascope beside its peers. `python -m benchmarks --help` lists what can be run."""

import sys
from pathlib import Path

# A GPU machine with no network may have a clone that it cannot install.
_CLONE = Path(__file__).parents[1]
sys.path += map(str, [_CLONE / "shared", *_CLONE.glob("*-service")])
