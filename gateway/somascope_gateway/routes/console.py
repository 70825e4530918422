"""The web console's page. It is static, and uses only the public API."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

FOLDER = Path(__file__).parents[1] / "console"
# Nothing loads from another host, and no inline script runs, whatever text reaches the page.
POLICY = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'"


@router.get("/")
async def front_page() -> FileResponse:
    return FileResponse(FOLDER / "index.html", headers={"content-security-policy": POLICY})
