"""The trivial function under LitServe: `python litserve_server.py PORT SETTINGS`."""

import sys
from typing import Annotated

import litserve
from fastapi import Body
from somascope_bench.frames import summarise


class Frames(litserve.LitAPI):
    def decode_request(self, request: Annotated[bytes, Body()]) -> bytes:
        return request

    def predict(self, frames):
        return list(map(summarise, frames)) if self.max_batch_size > 1 else summarise(frames)


if __name__ == "__main__":
    port, settings = sys.argv[1:]
    batching = {"max_batch_size": 16, "batch_timeout": 0.002} if "batched" in settings else {}
    server = litserve.LitServer(
        Frames(**batching), accelerator="cpu", devices=1, fast_queue="fast" in settings
    )
    server.run("127.0.0.1", port, log_level="warning", generate_client_file=False, access_log=False)
