"""The long-lived parts of a gateway, as its routes reach them."""

from typing import Annotated

from fastapi import Depends, Request

from somascope_gateway.access import Access
from somascope_gateway.revocation import UnderWay
from somascope_gateway.upstreams import Upstreams
from somascope_gateway.waiting import JobWatch
from somascope_shared.backend import Backend


class Parts:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.access = Access(backend)
        self.under_way = UnderWay(self.access)
        self.upstreams = Upstreams(backend.settings)
        self.watch = JobWatch(backend)


async def _parts(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


Gateway = Annotated[Parts, Depends(_parts)]
