"""Reads MobileStyleGAN's weights out of the OpenVINO graphs that its author released."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree

import torch
from torch import Tensor

from somascope_cleft.downloads import Wheel

RELEASE = Wheel(
    "random-face==2021.7.21.1", "e5d10e2be7df63f06123855ec591ca35dcb1d059eba47ddcb175d7d26b4019b5"
)
BLOCKS = [f"b{2**power}" for power in range(3, 10)]


def released_weights() -> dict[str, Tensor]:
    """The weights under the names that `MobileStyleGAN` uses, with constant factors folded in."""
    mapping, synthesis = _Graph("MappingNetwork"), _Graph("SynthesisNetwork")
    weights = {"const": next(t for t in synthesis.constants() if t.shape == (1, 512, 4, 4))}
    for index, layer in enumerate(mapping.of_type("MatMul")):
        weights[f"mapping.{index}.weight"] = mapping.operand(layer)
        weights[f"mapping.{index}.bias"] = mapping.operand(mapping.after(layer, "Add"))

    modulated = [f"{block}.{part}" for block in BLOCKS for part in ("up", "conv0", "conv1")]
    for name, (weight, bias) in zip(["b4", *modulated, "head"], _styles(synthesis), strict=True):
        weights[f"{name}.style.weight"], weights[f"{name}.style.bias"] = weight, bias

    separable = [name for name in modulated if not name.endswith("up")]
    for name, layer in zip(separable, synthesis.of_type("GroupConvolution"), strict=True):
        weights[f"{name}.depthwise"] = synthesis.operand(layer)[:, 0]
    for name, layer in zip(
        ["b4", *separable, "head"], synthesis.of_type("Convolution"), strict=True
    ):
        weights[f"{name}.weight"] = synthesis.operand(layer).flatten(1)
        added = synthesis.after(layer, "Add")
        if name != "head":
            weights[f"{name}.noise"] = synthesis.operand(added)[0, 0]
            added = synthesis.after(added, "Add")
        weights[f"{name}.bias"] = synthesis.operand(added).flatten()
    return weights


def _styles(graph: "_Graph") -> list[tuple[Tensor, Tensor]]:
    """Each style's affine map, in the order in which the network applies them."""
    styles = {}
    for layer in graph.of_type("MatMul"):
        added = graph.after(layer, "Add")
        product, scale = graph.after(graph.after(added, "Reshape"), "Multiply"), torch.ones(1)
        if graph.layers[graph.inputs[product][1]].get("type") == "Const":
            product, scale = graph.after(product, "Multiply"), graph.operand(product).flatten()
        styles[product] = graph.operand(layer) * scale, graph.operand(added).flatten() * scale
    return [styles[product] for product in sorted(styles)]


class _Graph:
    def __init__(self, name: str) -> None:
        root = ElementTree.fromstring(RELEASE.member(f"random_face/data/{name}.xml"))
        self.blob = RELEASE.member(f"random_face/data/{name}.bin")
        self.layers = {int(layer.attrib["id"]): layer for layer in root.iterfind("layers/layer")}
        self.inputs: dict[int, dict[int, int]] = defaultdict(dict)
        for edge in root.iterfind("edges/edge"):
            to, port, source = (int(edge.attrib[k]) for k in ("to-layer", "to-port", "from-layer"))
            self.inputs[to][port] = source

    def of_type(self, kind: str) -> list[int]:
        return [index for index, layer in self.layers.items() if layer.get("type") == kind]

    def after(self, layer: int, kind: str) -> int:
        return next(index for index in self.of_type(kind) if layer in self.inputs[index].values())

    def operand(self, layer: int) -> Tensor:
        """The constant that a layer takes as its second input, perhaps through a reshape."""
        source = self.inputs[layer][1]
        if self.layers[source].get("type") == "Reshape":
            source = self.inputs[source][0]
        return self._constant(source)

    def constants(self) -> Iterator[Tensor]:
        for index in self.of_type("Const"):
            if self.layers[index][0].get("element_type") == "f32":
                yield self._constant(index)

    def _constant(self, index: int) -> Tensor:
        data = self.layers[index][0].attrib
        start, shape = int(data["offset"]), [int(n) for n in data["shape"].split(",") if n]
        content = bytearray(self.blob[start : start + int(data["size"])])
        return torch.frombuffer(content, dtype=torch.float32).reshape(shape)
