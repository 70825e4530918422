"""deploy/Dockerfile, read stage by stage."""

import json
import re
import shlex
from dataclasses import dataclass, replace

from tests.examples import ROOT

DOCKERFILE = ROOT / "deploy" / "Dockerfile"


@dataclass(frozen=True)
class Image:
    """A stage, with all that it inherits."""

    steps: tuple[tuple[str, str], ...] = ()

    def _all(self, instruction):
        return [text for name, text in self.steps if name == instruction]

    @property
    def environment(self):
        return dict(pair.split("=", 1) for text in self._all("ENV") for pair in shlex.split(text))

    @property
    def user(self):
        return ["root", *self._all("USER")][-1]

    @property
    def installs(self):
        return tuple(text for text in self._all("RUN") if "uv pip" in text)

    def command(self, arguments=None):
        entrypoint, default = (json.loads(self._all(x)[-1]) for x in ("ENTRYPOINT", "CMD"))
        return [*entrypoint, *(arguments or default)]


def _read():
    text = re.sub(r"(?m)^#.*\n", "", DOCKERFILE.read_text()).replace("\\\n", "")
    stages = {}
    for stage in re.split(r"(?m)^FROM ", text)[1:]:
        header, *lines = filter(None, stage.splitlines())
        parent, _, name = header.split()
        image = stages.get(parent, Image())
        steps = [re.fullmatch(r"(\w+)(?: --\S+)* +(.*)", line).groups() for line in lines]
        stages[name] = replace(image, steps=(*image.steps, *steps))
    return {name: image for name, image in stages.items() if image._all("CMD")}


IMAGES = _read()
"""By target."""


def context(source):
    """What .dockerignore lets through of a COPY's source."""
    allowed = re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text())
    found = [ROOT / name for name in allowed if name.split("/")[0] == source]
    assert found, f".dockerignore keeps {source} out"
    return found
