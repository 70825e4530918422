"""The gateway against a plain proxy, and with a service against BentoML and LitServe."""

import asyncio
import base64
import json
import os
import secrets
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import aiohttp
import numpy as np
import psutil
import uvloop

from benchmarks import peers
from benchmarks.measuring import Cost, Plan, Processes, cost_of, family, median, race
from benchmarks.reporting import Target, figure, paragraph, table
from benchmarks.suite import BENCH_SERVICE, Suite, running
from somascope_shared.web import internal
from tests.running_suite import eventually

CONNECTIONS = 16
KEYS = 2  # one alone could reach the default rate limit
ROUTE = "/v1/bench/frame"
BINARY = "application/octet-stream"
GATEWAY, PROXY, WHOLE = "Gateway", "FastAPI and httpx proxy", "Gateway and service"


@dataclass(frozen=True)
class Contender:
    url: str
    processes: Processes
    body: bytes
    media_type: str = BINARY
    keys: Sequence[str] = ()


def serving(plan: Plan) -> list[Target]:
    """The gateway against a plain proxy, and with a service against BentoML and LitServe."""
    cells = np.random.default_rng(plan.seed).integers(0, 256, (56, 56), np.uint8)
    expected = {"load": int(cells.sum()), "peak": int(cells.max())}
    rounds, seconds = plan.size(5, 2), plan.size(7, 5) / 10
    with ExitStack() as stack:
        contenders = _contenders(stack, cells.tobytes())
        runners = {}
        for name, contender in contenders.items():
            load(contender, expected, 100)  # to warm up
            requests = round(seconds / load(contender, expected, 200).cpu_s)
            runners[name] = partial(load, contender, expected, requests)
        costs = race(rounds, runners)

    paragraph(f"""
        Each server sums one 56 × 56 frame of {cells.nbytes:,} bytes, posted over {CONNECTIONS}
        connections that each wait for the answer and check it. Figures are medians of {rounds}
        rounds of about {seconds:g} CPU-s, taken turn about. The gateway checks a key, counts it
        against the default rate limit and keeps its metrics, and the service answers as it does a
        mat, ahead of FastAPI's routing. The peers check no key, and have
        access logs, metrics and usage reports off.
        The first two rows count the proxying process alone (with
        Redis, for the gateway), in front of the same service. The others count every process of
        the server, which for Somascope includes its launcher and two idle workers. A target is
        judged against the fastest row that it names.""")
    rates = {name: 1 / median(each).cpu_s for name, each in costs.items()}
    table(
        ["Server", "Requests per CPU-second", "Slowest and fastest round", "Requests per second"],
        [
            [
                name,
                figure(rates[name]),
                " to ".join(figure(pick(1 / c.cpu_s for c in each)) for pick in (min, max)),
                figure(1 / median(each).wall_s),
            ]
            for name, each in costs.items()
        ],
    )

    def lead_over(peer: str) -> float:
        return rates[WHOLE] / max(rate for name, rate in rates.items() if peer in name)

    return [
        Target("Gateway against a plain proxy", rates[GATEWAY] / rates[PROXY], "at least", 8),
        Target(f"{WHOLE} against a BentoML API", lead_over("async API"), "at least", 2),
        Target(f"{WHOLE} against FastAPI mounted in BentoML", lead_over("mounted"), "at least", 2),
        Target(f"{WHOLE} against LitServe", lead_over("LitServe"), "at least", 5),
    ]


def _contenders(stack: ExitStack, frame: bytes) -> dict[str, Contender]:
    python, secret = peers.python_with("serving"), secrets.token_urlsafe(32)
    suite = stack.enter_context(running("bench", internal_secret=secret))
    keys = [suite.new_key("bench")["key"] for _ in range(KEYS)]
    gateway, redis = suite.server("gateway"), suite.redis()
    (address,) = {c.laddr for c in suite.server("bench").net_connections("unix") if c.laddr}
    trusted = json.dumps({internal.SECRET: secret, internal.PROJECT: "default"})

    def start(*command: object) -> tuple[str, Processes]:
        return stack.enter_context(_serving(suite, command))

    proxy, proxying = start(python, peers.FOLDER / "plain_proxy.py", _PORT, address, trusted)
    bento, in_bento = start(
        *(python, "-m", "bentoml", "serve", "bentoml_server:Frames", "--working-dir", peers.FOLDER),
        *("--host", "127.0.0.1", "--port", _PORT),
    )
    bentoml = f"BentoML {peers.version_of('bentoml', 'serving')}"
    encoded = json.dumps({"frame": base64.b64encode(frame).decode()}).encode()
    contenders = {
        GATEWAY: Contender(suite.url + ROUTE, lambda: [gateway, *redis], frame, keys=keys),
        PROXY: Contender(proxy + ROUTE, proxying, frame),
        WHOLE: Contender(suite.url + ROUTE, suite.everything, frame, keys=keys),
        f"{bentoml}, async API, binary body": Contender(f"{bento}/raw", in_bento, frame),
        f"{bentoml}, async API, base64 in JSON": Contender(
            f"{bento}/encoded", in_bento, encoded, "application/json"
        ),
        f"{bentoml}, mounted FastAPI route": Contender(f"{bento}/mounted/frame", in_bento, frame),
    }
    for settings in ("defaults", "fast queue", "fast queue, batched"):
        url, processes = start(python, peers.FOLDER / "litserve_server.py", _PORT, settings)
        name = f"LitServe {peers.version_of('litserve', 'serving')}, {settings}"
        contenders[name] = Contender(f"{url}/predict", processes, frame)
    return contenders


_PORT = object()
"""Stands for a free port in a peer's command."""


@contextmanager
def _serving(suite: Suite, command: Sequence[object]) -> Iterator[tuple[str, Processes]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = suite.folder / f"{port}.log"
    quiet = {"BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": str(suite.folder / "bentoml")}
    with log.open("wb") as output:
        server = subprocess.Popen(
            [str(port if word is _PORT else word) for word in command],
            env=os.environ
            | quiet
            | {"PYTHONPATH": str(BENCH_SERVICE), "TMPDIR": str(suite.folder)},
            cwd=suite.folder,
            stdout=output,
            stderr=subprocess.STDOUT,
        )

    def answers() -> bool:
        if server.poll() is not None:
            raise RuntimeError(f"A peer did not start:\n{log.read_text()}")
        with socket.socket() as caller:
            return caller.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(answers, within_s=180)
        yield f"http://127.0.0.1:{port}", partial(family, server.pid)
    finally:
        # One by one, since BentoML's worker leaves its parent's process group.
        for process in family(server.pid) if server.poll() is None else ():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


def load(contender: Contender, expected: dict[str, int], requests: int) -> Cost:
    """The cost of one request, out of this many."""
    left = iter(range(requests))

    async def call(http: aiohttp.ClientSession, number: int) -> None:
        headers = {"content-type": contender.media_type}
        if contender.keys:
            headers["authorization"] = f"Bearer {contender.keys[number % KEYS]}"
        for _ in left:
            async with http.post(contender.url, data=contender.body, headers=headers) as answer:
                body = await answer.read()
            if answer.status != 200 or json.loads(body) != expected:
                raise RuntimeError(f"{contender.url} answered {answer.status}: {body!r}")

    async def call_together() -> None:
        async with aiohttp.ClientSession() as http:
            await asyncio.gather(*(call(http, number) for number in range(CONNECTIONS)))

    return cost_of(lambda: uvloop.run(call_together()), contender.processes) / requests
