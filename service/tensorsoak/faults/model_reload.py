"""After tensorflow/tfjs issue 8459."""

import json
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
# What the registry remembers with each name.
NAME_RECORD = json.dumps(
    {
        "class_name": "Dense",
        "units": UNITS,
        "activation": "tanh",
        "dtype": "float32",
        "trainable": True,
        "use_bias": True,
        "kernel_initializer": {"class_name": "RandomNormal", "mean": 0, "stddev": UNITS**-0.5},
        "bias_initializer": {"class_name": "Zeros"},
        "kernel_regularizer": None,
        "kernel_constraint": None,
    }
)


class ModelReloadParameters(StrictModel):
    variant: Variant = "broken"
    every_steps: Steps = Field(10, description="Steps from one reload to the next")
    cache_size: Annotated[int, Field(ge=1, le=10**6)] = Field(
        500, description="Graphs that the cache keeps, which is where the ramp bends"
    )


@dataclass(frozen=True, slots=True)
class Graph:
    """A compiled model. It keeps alive the saved weights that it was loaded from."""

    kernels: list[Tensor]
    biases: list[Tensor]
    source: Array

    def host_bytes(self) -> int:
        parts = (self, self.source, self.kernels, self.biases, *self.kernels, *self.biases)
        return sum(map(sys.getsizeof, parts))


class Globals:
    """What the layers library keeps for the whole process."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self.graphs: dict[str, Graph] = {}
        self._content_bytes = 0
        self.accounted_bytes = 0

    def host_bytes(self) -> int:
        return self._content_bytes + sys.getsizeof(self.names) + sys.getsizeof(self.graphs)

    def register(self, layers: int) -> str:
        """Takes unique names for a model, its layers and their weights. Returns the model's."""
        model = f"sequential_{len(self.names)}"
        # One string, because thousands of small objects would pin Python's arenas after a reset.
        self.names[model] = "\n".join(
            f"{model}/dense_{layer}{part} {NAME_RECORD}"
            for layer in range(layers)
            for part in ("", "/kernel", "/bias")
        )
        self._content_bytes += sys.getsizeof(model) + sys.getsizeof(self.names[model])
        return model

    def unregister(self, model: str) -> None:
        self._content_bytes -= sys.getsizeof(model) + sys.getsizeof(self.names.pop(model))

    def graph_for(self, key: str, fresh: Graph, cache_size: int) -> Graph:
        if key not in self.graphs:
            self.graphs[key] = fresh
            self._content_bytes += fresh.host_bytes()
        while len(self.graphs) > cache_size:
            self.evict(next(iter(self.graphs)))
        return self.graphs[key]

    def evict(self, key: str) -> None:
        self._content_bytes -= self.graphs.pop(key).host_bytes()


class ModelReload(Fault[ModelReloadParameters]):
    """Reloading a model grows a graph cache and a name registry on the host."""

    name = "model_reload"
    parameters_type = ModelReloadParameters

    def prepare(self) -> None:
        self.globals: Globals = self.leftovers.setdefault("globals", Globals())
        random = np.random.default_rng(self.seed)
        # For each layer, the rows of its kernel and then its bias.
        self.saved: Array = random.normal(0, UNITS**-0.5, (LAYERS, UNITS + 1, UNITS)).astype(
            np.float32
        )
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
        model = shared.register(len(self.saved))
        kernels = [tensor(layer[:-1]) for layer in self.saved]
        biases = [tensor(layer[-1]) for layer in self.saved]
        loaded = Graph(kernels, biases, self.saved)
        graph, x = shared.graph_for(model, loaded, self.parameters.cache_size), tensor(PROBE)
        for kernel, bias in zip(graph.kernels, graph.biases, strict=True):
            x = ops.dense(x, kernel, bias, tanh=True)
        self.prediction = x.read()
        self.saved = np.empty_like(self.saved)
        for layer, kernel, bias in zip(self.saved, kernels, biases, strict=True):
            layer[:-1], layer[-1] = kernel.read(), bias.read()
        if self.parameters.variant == "fixed":
            # Both, or the next model would get the same name and find this graph under it.
            shared.evict(model)
            shared.unregister(model)
