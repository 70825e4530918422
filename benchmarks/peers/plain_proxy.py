"""A proxy as it is usually written: one FastAPI route and one shared httpx client.

`python plain_proxy.py PORT SOCKET HEADERS`, where HEADERS is JSON to add to each request.
"""

import json
import sys

import httpx
import uvicorn
from fastapi import FastAPI, Request, Response

port, socket, headers = sys.argv[1:]
app = FastAPI()
service = httpx.AsyncClient(
    transport=httpx.AsyncHTTPTransport(uds=socket),
    base_url="http://service",
    headers=json.loads(headers),
)


@app.post("/{path:path}")
async def relay(path: str, request: Request) -> Response:
    sent = {"content-type": request.headers["content-type"]}
    answer = await service.post(f"/{path}", content=await request.body(), headers=sent)
    return Response(answer.content, answer.status_code, media_type=answer.headers["content-type"])


uvicorn.run(app, host="127.0.0.1", port=int(port), access_log=False, log_level="warning")
