"""What the routes share: the warmed-up methods, this replica's mats, and reading bodies."""

import asyncio
import functools
import gc
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response

from somascope_matti import bodies
from somascope_matti.live.mats import LiveMat
from somascope_matti.live.recorder import Recorder
from somascope_shared.backend import get_backend
from somascope_shared.operations import Schema
from somascope_shared.worker.preparation import prepare

MOST_MATS = 4096  # held in one replica; another is read from Redis and the record again
BINARY = {"schema": {"type": "string", "format": "binary"}}


@functools.lru_cache(maxsize=MOST_MATS)
def live_mat(project: str, device_id: str) -> LiveMat:
    return LiveMat(get_backend(), project, device_id)


@functools.cache
def recorder() -> Recorder:
    return Recorder(get_backend())


@functools.cache
def _warming() -> Future[None]:
    """Compiling takes many seconds on a first start, and must delay neither health nor shutdown."""
    warm: Future[None] = Future()
    warm.set_running_or_notify_cancel()

    def run() -> None:
        try:
            prepare("matti", None)
            gc.freeze()  # or each full collection would stall the mats, walking the libraries
        finally:
            warm.set_result(None)

    threading.Thread(target=run, daemon=True).start()
    return warm


async def warmed_up() -> None:
    if not _warming().done():
        await asyncio.wrap_future(_warming())


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    _warming()
    yield
    await recorder().flush()


def media_type_of(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def json_response(content: bytes) -> Response:
    return Response(content, media_type=bodies.JSON)


def download(content: bytes, media_type: str, name: str) -> Response:
    return Response(content, media_type=media_type, headers=attachment(name))


def attachment(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}


def body_of(model: type[Schema], binary_type: str, *, required: bool = True) -> dict[str, Any]:
    """OpenAPI for a body that is read by hand, as this JSON or in a binary form."""
    schema = model.model_json_schema()
    for item in schema.pop("$defs", {}).values():  # there is at most one: a frame
        schema["properties"]["frames"]["items"] = item
    content = {binary_type: BINARY, bodies.JSON: {"schema": schema}}
    return {"requestBody": {"required": required, "content": content}}


def file_of(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: BINARY}}}
