"""How quickly input past each limit is refused: `python -m benchmarks.limits` (Linux).

Every process of a real suite may grow by only `HEADROOM_MB` once it is warm.
"""

import gzip
import http.client
import io
import struct
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import psutil
from PIL import Image

from tests.platform.toys import zipped
from tests.running_suite import KEY, RunningSuite

HEADROOM_MB = 400
JSON, NPY = {"content-type": "application/json"}, {"content-type": "application/x-npy"}


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def npy_header(*shape):
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    return saved(lambda file: np.lib.format.write_array_header_1_0(file, header))


def swollen_zip(name):
    """Two gigabytes of zeros in a few megabytes."""

    def write(file):
        with (
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open(name, "w", force_zip64=True) as member,
        ):
            for _ in range(200):
                member.write(bytes(10_000_000))

    return saved(write)


def far_flung_workbook():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "image", "x"
    return saved(book.save)


def cases():
    def batch(archive=None, manifest=b"image\na"):
        files = {"archive": archive or zipped({"a": "x"}), "manifest": manifest}
        return "hair/detect/batch", {"files": files, "data": {"um_per_px": "12"}}

    def scan(name, content):
        return "face3d/verify", {"files": {"a": (name, content), "b": (name, content)}}

    pixels = saved(lambda file: Image.new("1", (20_000, 20_000)).save(file, "PNG"))
    ply = b"ply\nformat binary_little_endian 1.0\nelement vertex 900000000\n"
    ply += b"property float x\nproperty float y\nproperty float z\nend_header\n" + bytes(12)
    swollen = swollen_zip("a.csv")
    return {
        "400 megapixels": ("hair/detect", {"files": {"image": pixels}, "data": {"um_per_px": "2"}}),
        "6,000 files in a form": ("face3d/matrix", {"files": [("scans", b"x")] * 6_000}),
        "JSON nested 100,000 deep": ("hair/studies", {"content": "[" * 100_000, "headers": JSON}),
        "the same, as frames": ("matti/frames", {"content": "[" * 100_000, "headers": JSON}),
        "250,000 files in a zip": batch(zipped(dict.fromkeys(map(str, range(250_000)), ""), 0)),
        "a zip that unpacks to 2 GB": batch(swollen),
        "1,000,000 manifest rows": batch(manifest=b"image\n" + b"a\n" * 1_000_000),
        "1,000,000 manifest columns": batch(manifest=b"image" + b",a" * 1_000_000),
        "a workbook with its last cell set": batch(manifest=far_flung_workbook()),
        "900 million vertices, claimed": scan("a.ply", ply),
        "4 billion triangles, claimed": scan("a.stl", bytes(80) + struct.pack("<I", 2**32 - 1)),
        "a scan that unpacks to 2 GB": scan("a.abs.gz", gzip.compress(bytes(10_000_000)) * 200),
        "10 million frames, claimed": (
            "matti/frames?pitch_mm=21.43",
            {"content": npy_header(10_000_000, 56, 56), "headers": NPY},
        ),
        "a recording that unpacks to 2 GB": ("matti/recording", {"files": {"file": swollen}}),
    }


def announce_too_much(suite):
    connection = http.client.HTTPConnection(suite.url.removeprefix("http://"))
    headers = {"authorization": f"Bearer {KEY}", "content-type": "multipart/form-data; boundary=b"}
    connection.request(
        "POST", "/v1/hair/detect", headers=headers | {"content-length": "3000000000"}
    )
    return connection.getresponse().status


def main(suite):
    for service in ("hair", "face3d", "matti"):
        suite.api.post(f"/v1/{service}/samples", headers={"prefer": "wait=200"}).raise_for_status()
    for process in suite.processes():
        cap = process.memory_info().data + HEADROOM_MB * 1_000_000
        process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
    began, status = time.perf_counter(), announce_too_much(suite)
    print(f"{time.perf_counter() - began:5.2f} s  {status} {'':22} a 3 GB upload")
    for name, (path, request) in cases().items():
        built = suite.api.build_request("POST", f"/v1/{path}", **request)
        built.read()
        began, answer = time.perf_counter(), suite.api.send(built)
        code = answer.json().get("code", "accepted")
        print(f"{time.perf_counter() - began:5.2f} s  {answer.status_code} {code:22} {name}")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        RunningSuite(Path(folder), "hair,face3d,matti", workers=1) as running,
    ):
        main(running)
