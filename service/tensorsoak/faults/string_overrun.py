"""After SciSharp/TensorFlow.NET issue 1213. Its cause is unknown; this has the same symptom."""

import random
from typing import Annotated, Self

from pydantic import Field, model_validator

from tensorsoak.faults.base import Fault, Steps, Variant
from tensorsoak.runtime import strings
from tensorsoak.runtime.errors import NoRoomError
from tensorsoak.runtime.finalizers import CollectableTensor, Finalizers
from tensorsoak.strict_model import StrictModel


class StringOverrunParameters(StrictModel):
    variant: Variant = "broken"
    every_steps: Steps = Field(100, description="Steps from one predict call to the next")
    min_calls: Steps = Field(100, description="Fewest calls before a collection")
    max_calls: Steps = Field(200, description="Most calls before a collection")
    options: Annotated[str, Field(max_length=8192, pattern=r"^[^\x00]*$")] = Field(
        "autotune=true deterministic=true threads=2",
        description=f"The text to write. Up to {strings.CELL_BYTES} bytes do no harm.",
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_calls > self.max_calls:
            raise ValueError(f"min_calls must be at most max_calls, which is {self.max_calls}")
        return self


class StringOverrun(Fault[StringOverrunParameters]):
    """A string tensor of options is written past its end. A later collection finds out."""

    name = "string_overrun"
    parameters_type = StringOverrunParameters

    def prepare(self) -> None:
        self._finalizers = Finalizers(self.backend)
        self._random = random.Random(self.seed)
        self._calls_left = 0
        self.options: CollectableTensor | None = None
        self.refused_writes = 0

    def on_step(self, step: int) -> bool:
        if self.is_due(step, self.parameters.every_steps):
            if not self._calls_left:
                self._collect()
            self._pass_options()
            self._calls_left -= 1
        return True

    def uncollected(self) -> tuple[int, int, int]:
        return (1, strings.CELL_BYTES, 0) if self.options else (0, 0, 0)

    def close(self) -> None:
        if self.options and self.parameters.variant == "fixed":
            self.options.dispose()
        # A damaged tensor stays in the table: its finalizer posts to a mailbox that nobody reads.

    def _pass_options(self) -> None:
        text, checked = self.parameters.options, self.parameters.variant == "fixed"
        self.options = self.options or self._create(cells=1)
        try:
            strings.write(self.options, text, checked=checked)
        except NoRoomError:
            self.refused_writes += 1
            self.options.dispose()
            self.options = self._create(strings.cells_for(text))
            strings.write(self.options, text, checked=True)

    def _create(self, cells: int) -> CollectableTensor:
        with self.runtime.tidy():
            return self._finalizers.watch(strings.create(self.runtime, cells))

    def _collect(self) -> None:
        self._calls_left = self._random.randint(
            self.parameters.min_calls, self.parameters.max_calls
        )
        if self.options:
            self.options = None
            self._finalizers.collect(dropped=1)
