"""Calling the toy service."""

import io
import zipfile

from tests.running_suite import eventually

ASYNC = {"prefer": "respond-async"}


def weigh(client, content=b"feather", *, headers=None, operation="weigh", **options):
    files = {"file": ("a.txt", content)}
    return client.post(f"/v1/toy/{operation}", files=files, data=options, headers=headers)


def queue(client, content=b"feather", **options):
    """Submit without waiting, and give the job's path."""
    return weigh(client, content, headers=ASYNC, **options).raise_for_status().headers["location"]


def start(client, content=b"feather", **options):
    """Submit a job, and give its path once its function is half-way."""
    path = queue(client, content, **options)
    eventually(lambda: client.get(path).json()["progress"] >= 0.5)
    return path


def finish(client, path):
    return client.get(path, headers={"prefer": "wait=90"}).raise_for_status().json()


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def batch(client, manifest, members=None, *, archive=None, headers=None, **options):
    files = {
        "archive": ("a.zip", archive or zipped(members or {"a.txt": "feather"})),
        "manifest": ("m.csv", manifest.encode()),
    }
    return client.post("/v1/toy/weigh/batch", files=files, data=options, headers=headers)


def problem(answer, status, code):
    """The problem in an answer, checked to be of this status and code."""
    assert answer.headers["content-type"] == "application/problem+json", answer.text
    body = answer.json()
    assert (answer.status_code, body["status"], body["code"]) == (status, status, code), body
    return body
