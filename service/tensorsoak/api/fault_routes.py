"""The routes that list, arm and disarm faults."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, params
from pydantic import BaseModel, Field, ValidationError

from tensorsoak.api.errors import UnknownNameError
from tensorsoak.api.problems import bad_value, documented
from tensorsoak.api.routes import WRITE_PROBLEMS, apply
from tensorsoak.faults.base import Fault
from tensorsoak.faults.catalog import FAULTS
from tensorsoak.training.simulation import Simulation
from tensorsoak.training.snapshot import NEVER_ARMED, Snapshot
from tensorsoak.training.trainer import Command, Trainer

FaultName = Annotated[str, Path(json_schema_extra={"enum": list(FAULTS)})]
Parameters = Annotated[
    dict[str, Any] | None,
    Body(description="Any of the fault's parameters", examples=[{"variant": "broken"}]),
]


class FaultView(BaseModel):
    name: str
    description: str
    armed: bool
    fired: int = Field(description="In this run")
    parameters: dict[str, Any] = Field(description="The armed values, or else the defaults")
    accepts: dict[str, Any] = Field(description="A JSON Schema for each parameter")


class Faults(BaseModel):
    faults: list[FaultView]


def arming(name: str, given: Mapping[str, Any], strict: bool = True) -> Command[None]:
    """The command that arms a fault. Unless `strict`, numbers may be given as text."""
    fault = _named(name)
    try:
        parameters = fault.parameters_type.model_validate(given, strict=strict)
    except ValidationError as error:
        raise bad_value(error.errors()[0]) from None
    build = partial(fault, parameters)
    return lambda simulation: simulation.arm(name, parameters.model_dump(), build)


def fault_routes(trainer: Trainer, authorize: Sequence[params.Depends]) -> APIRouter:
    router = APIRouter(tags=["faults"])
    problems = WRITE_PROBLEMS | documented(404)

    async def change(name: str, command: Command[None]) -> FaultView:
        def change_and_view(simulation: Simulation) -> FaultView:
            command(simulation)
            return _view(name, simulation.snapshot())

        return await apply(trainer, change_and_view)

    @router.get("/v1/faults")
    async def list_faults() -> Faults:
        """Each fault, with its parameters and how often it has fired."""
        snapshot = trainer.snapshot
        return Faults(faults=[_view(name, snapshot) for name in FAULTS])

    @router.put("/v1/faults/{name}", responses=problems, dependencies=authorize)
    async def arm(name: FaultName, body: Parameters = None) -> FaultView:
        """Arms a fault, or arms it afresh. A parameter that is left out takes its default."""
        return await change(name, arming(name, body or {}))

    @router.delete("/v1/faults/{name}", responses=problems, dependencies=authorize)
    async def disarm(name: FaultName) -> FaultView:
        """Stops the damage. What has leaked stays until a reset."""
        _named(name)
        return await change(name, lambda simulation: simulation.disarm(name))

    return router


def _named(name: str) -> type[Fault[Any]]:
    if name not in FAULTS:
        raise UnknownNameError(f"no fault is called {name!r}; there are {', '.join(FAULTS)}")
    return FAULTS[name]


@cache
def _accepts(name: str) -> dict[str, Any]:
    return dict(FAULTS[name].parameters_type.model_json_schema()["properties"])


def _view(name: str, snapshot: Snapshot) -> FaultView:
    fault, state = FAULTS[name], snapshot.faults.get(name, NEVER_ARMED)
    return FaultView(
        name=name,
        description=fault.__doc__ or "",
        armed=state.parameters is not None,
        fired=state.fired,
        parameters=dict(state.parameters or fault.parameters_type().model_dump()),
        accepts=_accepts(name),
    )
