"""What all faults share: a variant, a pace, and a site for the forensics."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import Field

from tensorsoak.runtime.runtime import Runtime, backend_of
from tensorsoak.strict_model import StrictModel

Variant = Annotated[
    Literal["broken", "fixed"], Field(description="fixed does the same work correctly")
]
Steps = Annotated[int, Field(ge=1, le=10**9)]
Bytes = Annotated[int, Field(ge=8, le=2**22)]

ParametersType = TypeVar("ParametersType", bound=StrictModel)


class Fault(ABC, Generic[ParametersType]):
    """A subclass's docstring is the description that the API shows."""

    name: ClassVar[str]
    parameters_type: ClassVar[type[StrictModel]]

    def __init__(
        self, parameters: ParametersType, runtime: Runtime, seed: int, leftovers: dict[str, Any]
    ) -> None:
        self.parameters = parameters
        self.runtime = runtime
        self.backend = backend_of(runtime)
        self.seed = seed
        self.leftovers = leftovers
        """Outlives a disarm, but not a reset."""
        self.fired = 0
        self._site = self.backend.sites.code(f"fault/{self.name}")
        self.prepare()

    def prepare(self) -> None:
        """Sets up host state. It makes no handle, so arming cannot fail."""

    @abstractmethod
    def on_step(self, step: int) -> bool:
        """False withholds the step."""

    def uncollected(self) -> tuple[int, int, int]:
        """The tensors, native bytes and host bytes that its next collection will free."""
        return 0, 0, 0

    def close(self) -> None:
        """Stops the damage. What has leaked stays."""

    def is_due(self, step: int, every_steps: int) -> bool:
        """If it is, counts a firing, and has the store stamp what follows as this fault's."""
        if step % every_steps:
            return False
        self.fired += 1
        self.backend.store.site = self._site
        return True
