from fastapi import APIRouter, Request

from somascope_bench.frames import summarise
from somascope_bench.operations import SERVICE
from somascope_shared.web.service import create_app

router = APIRouter()


@router.post("/frame")
async def frame(request: Request) -> dict[str, int]:
    return summarise(await request.body())


app = create_app(SERVICE, router)
