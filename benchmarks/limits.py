"""How quickly input past each limit is refused."""

import gzip
import http.client
import io
import json
import struct
import zipfile
from functools import partial

import numpy as np
import openpyxl
import psutil
from PIL import Image

from benchmarks.measuring import Plan, timed
from benchmarks.reporting import Target, duration, paragraph, table
from benchmarks.suite import running
from tests.platform.toys import zipped
from tests.running_suite import KEY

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
    answer = connection.getresponse()
    return answer.status, json.load(answer)["code"]


def limits(plan: Plan) -> list[Target]:
    with running("hair,face3d,matti", workers=1) as suite:
        for service in ("hair", "face3d", "matti"):
            warming = suite.api.post(f"/v1/{service}/samples", headers={"prefer": "wait=200"})
            warming.raise_for_status()
        for process in suite.processes():
            cap = process.memory_info().data + HEADROOM_MB * 1_000_000
            process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        answers = {"a 3 GB upload": timed(partial(announce_too_much, suite), suite.everything)}
        for name, (path, request) in cases().items():
            built = suite.api.build_request("POST", f"/v1/{path}", **request)
            built.read()
            cost, answer = timed(partial(suite.api.send, built), suite.everything)
            answers[name] = cost, (answer.status_code, answer.json().get("code", "accepted"))
    paragraph(f"Each process of the suite may grow by only {HEADROOM_MB} MB once it is warm.")
    table(
        ["Input", "Answer", "Time"],
        [[name, f"{s} `{code}`", duration(c.wall_s)] for name, (c, (s, code)) in answers.items()],
    )
    unrefused = sum(not 400 <= status < 500 for _, (status, _) in answers.values())
    slowest_s = max(cost.wall_s for cost, _ in answers.values())
    return [
        Target("Inputs not refused with a 4xx", unrefused, "at most", 0, ""),
        Target("The slowest refusal", slowest_s, "at most", 2, "s"),
    ]
