"""After tensorflow/tfjs issue 8459."""

import sys
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from tensorsoak.faults.base import Fault, Steps, Variant
from tensorsoak.runtime import ops
from tensorsoak.runtime.backend import Array
from tensorsoak.runtime.tensor import Tensor
from tensorsoak.strict_model import StrictModel

LAYERS = 10
UNITS = 32
PROBE = np.ones((1, UNITS), np.float32)

SavedLayer = tuple[Array, Array]


class ModelReloadParameters(StrictModel):
    variant: Variant = "broken"
    every_steps: Steps = Field(10, description="Steps from one reload to the next")
    cache_size: Annotated[int, Field(ge=1, le=10**6)] = Field(
        500, description="Graphs that the cache keeps, which is where the ramp bends"
    )


@dataclass(frozen=True, slots=True)
class Node:
    """One layer of a compiled graph. It keeps alive the arrays that it was loaded from."""

    kernel: Tensor
    bias: Tensor
    source: SavedLayer

    def host_bytes(self) -> int:
        return sum(map(sys.getsizeof, (self, self.kernel, self.bias, self.source, *self.source)))


class Globals:
    """What the layers library keeps for the whole process."""

    def __init__(self) -> None:
        self.names: dict[str, dict[str, str]] = {}
        self.graphs: dict[str, list[Node]] = {}
        self._content_bytes = 0
        self.accounted_bytes = 0

    def host_bytes(self) -> int:
        return self._content_bytes + sys.getsizeof(self.names) + sys.getsizeof(self.graphs)

    def register(self, kind: str, scope: str = "") -> str:
        name = f"{scope}/{kind}_{len(self.names)}"
        self.names[name] = {"kind": kind, "scope": scope}
        self._content_bytes += sys.getsizeof(name) + sys.getsizeof(self.names[name])
        return name

    def unregister(self, name: str) -> None:
        self._content_bytes -= sys.getsizeof(name) + sys.getsizeof(self.names.pop(name))

    def graph_for(self, key: str, nodes: list[Node], cache_size: int) -> list[Node]:
        if key not in self.graphs:
            self.graphs[key] = nodes
            self._content_bytes += sum(node.host_bytes() for node in nodes)
        while len(self.graphs) > cache_size:
            self.evict(next(iter(self.graphs)))
        return self.graphs[key]

    def evict(self, key: str) -> None:
        self._content_bytes -= sum(node.host_bytes() for node in self.graphs.pop(key))


class ModelReload(Fault[ModelReloadParameters]):
    """Reloading a model grows a graph cache and a name registry on the host."""

    name = "model_reload"
    parameters_type = ModelReloadParameters

    def prepare(self) -> None:
        self.globals: Globals = self.leftovers.setdefault("globals", Globals())
        random = np.random.default_rng(self.seed)
        self.saved: list[SavedLayer] = [
            (random.normal(0, UNITS**-0.5, (UNITS, UNITS)), np.zeros(UNITS)) for _ in range(LAYERS)
        ]
        self.prediction: Array | None = None

    def on_step(self, step: int) -> bool:
        if self.is_due(step, self.parameters.every_steps):
            with self.runtime.tidy():  # disposes the model's tensors, so no count shows a leak
                self._load_predict_save()
            change = self.globals.host_bytes() - self.globals.accounted_bytes
            self.backend.hold_on_host(change, "reloading the model")
            self.globals.accounted_bytes += change
        return True

    def _load_predict_save(self) -> None:
        tensor, shared = self.runtime.tensor, self.globals
        names = [model := shared.register("sequential")]
        for _ in self.saved:
            layer = shared.register("dense", model)
            names += [layer, shared.register("kernel", layer), shared.register("bias", layer)]
        loaded = [Node(tensor(layer[0]), tensor(layer[1]), layer) for layer in self.saved]
        x = tensor(PROBE)
        for node in shared.graph_for(model, loaded, self.parameters.cache_size):
            x = ops.dense(x, node.kernel, node.bias, tanh=True)
        self.prediction = x.read()
        self.saved = [(node.kernel.read(), node.bias.read()) for node in loaded]
        if self.parameters.variant == "fixed":
            # Both, or the next model would get the same name and find this graph under it.
            shared.evict(model)
            for name in names:
                shared.unregister(name)
