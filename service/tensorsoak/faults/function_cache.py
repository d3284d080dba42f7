"""After a leak in TensorFlow's FunctionLibraryRuntime, fixed in 2018."""

from pydantic import Field

from tensorsoak.faults.base import Bytes, Fault, Steps, Variant
from tensorsoak.runtime import functions
from tensorsoak.strict_model import StrictModel

ADD_NOISE_KEY = 0
ELEMENT = (0.0, 0.25, 0.5, 0.75)


class FunctionCacheParameters(StrictModel):
    variant: Variant = "broken"
    every_steps: Steps = Field(5, description="Steps from one pipeline element to the next")
    state_bytes: Bytes = Field(4096, description="Size of an instance's random state")


class FunctionCache(Fault[FunctionCacheParameters]):
    """Each pipeline element instantiates a function, and releasing it only invalidates it."""

    name = "function_cache"
    parameters_type = FunctionCacheParameters

    def on_step(self, step: int) -> bool:
        if self.is_due(step, self.parameters.every_steps):
            self._map_element(self.seed + step)
        return True

    def _map_element(self, seed: int) -> None:
        backend, parameters = self.backend, self.parameters
        release = functions.release if parameters.variant == "fixed" else functions.invalidate
        handle = functions.instantiate(backend, ADD_NOISE_KEY, seed, parameters.state_bytes)
        with self.runtime.tidy():
            functions.run(handle, self.runtime.tensor(ELEMENT))
        release(backend, handle)
