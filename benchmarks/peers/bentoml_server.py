"""The trivial function under `bentoml serve`, by each way that BentoML takes binary input."""

import base64
from pathlib import Path

import bentoml
from fastapi import FastAPI, Request
from somascope_bench.frames import summarise

mounted = FastAPI()


@mounted.post("/frame")
async def frame(request: Request) -> dict[str, int]:
    return summarise(await request.body())


@bentoml.service(workers=1, logging={"access": {"enabled": False}}, metrics={"enabled": False})
@bentoml.asgi_app(mounted, path="/mounted")
class Frames:
    @bentoml.api
    async def raw(self, frame: Path, /) -> dict[str, int]:
        return summarise(frame.read_bytes())  # noqa: ASYNC240 (a thread would cost more)

    @bentoml.api
    async def encoded(self, frame: str) -> dict[str, int]:
        return summarise(base64.b64decode(frame))
