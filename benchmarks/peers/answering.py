"""A peer's side of `benchmarks.peers.Peer`: a line of JSON in, a line of JSON out."""

import json
import os
import sys
from collections.abc import Callable


def answer(*functions: Callable[..., object]) -> None:
    by_name = {function.__name__: function for function in functions}
    with os.fdopen(int(sys.argv[1]), "w") as answers:
        for line in sys.stdin:
            name, arguments = json.loads(line)
            print(json.dumps(by_name[name](*arguments)), file=answers, flush=True)
