"""The routes that list, arm and disarm faults."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, params
from pydantic import BaseModel, Field, ValidationError, create_model

from tensorsoak.api.commands import Client, apply
from tensorsoak.api.errors import UnknownNameError
from tensorsoak.api.problems import bad_value, documented
from tensorsoak.api.routes import WRITE_PROBLEMS
from tensorsoak.faults.base import Fault
from tensorsoak.faults.catalog import FAULTS
from tensorsoak.training.simulation import Simulation
from tensorsoak.training.snapshot import NEVER_ARMED, Snapshot
from tensorsoak.training.trainer import Command, Trainer

MAX_EXPIRY_SECONDS = 10**9
Expiry = Annotated[
    Annotated[float, Field(gt=0, le=MAX_EXPIRY_SECONDS)] | None,
    Field(description="The service disarms it after this long. The same PUT again renews that."),
]
BODIES: dict[str, type[BaseModel]] = {
    name: create_model(
        f"Arm{fault.__name__}",
        __base__=fault.parameters_type,
        __doc__=f"For `{name}`. {fault.__doc__}",
        expires_in_seconds=(Expiry, None),
    )
    for name, fault in FAULTS.items()
}
FaultName = Annotated[
    str, Path(description="Which fault", json_schema_extra={"enum": list(FAULTS)})
]
Parameters = Annotated[dict[str, Any] | None, Body()]  # openapi.py describes it as one of BODIES


class FaultView(BaseModel):
    name: str = Field(description="As in the route's path")
    description: str = Field(description="What goes wrong")
    armed: bool = Field(description="Whether it is at work")
    fired: int = Field(description="In this run")
    parameters: dict[str, Any] = Field(description="The armed values, or else the defaults")
    expires_in_seconds: float | None = Field(description="Left until it is disarmed; null if never")
    accepts: dict[str, Any] = Field(description="A JSON Schema for each parameter")


class Faults(BaseModel):
    faults: list[FaultView] = Field(description="Every fault, armed or not")


def arming(name: str, given: Mapping[str, Any], strict: bool = True) -> Command[None]:
    """The command that arms a fault. Unless `strict`, numbers may be given as text."""
    fault = _named(name)
    try:
        body = BODIES[name].model_validate(given, strict=strict)
    except ValidationError as error:
        raise bad_value(error.errors()[0]) from None
    parameters = body.model_dump()
    expiry = parameters.pop("expires_in_seconds")
    return lambda simulation: simulation.arm(name, parameters, partial(fault, body), expiry)


def fault_routes(trainer: Trainer, authorize: Sequence[params.Depends]) -> APIRouter:
    router = APIRouter(tags=["faults"])
    problems = WRITE_PROBLEMS | documented(404)

    async def change(name: str, command: Command[None], client: str) -> FaultView:
        def change_and_view(simulation: Simulation) -> FaultView:
            command(simulation)
            return _view(name, simulation.snapshot())

        return await apply(trainer, change_and_view, client)

    @router.get("/v1/faults")
    async def list_faults() -> Faults:
        """Each fault, with its parameters and how often it has fired."""
        snapshot = trainer.snapshot
        return Faults(faults=[_view(name, snapshot) for name in FAULTS])

    @router.put("/v1/faults/{name}", responses=problems, dependencies=authorize)
    async def arm(name: FaultName, client: Client, body: Parameters = None) -> FaultView:
        """Arms a fault. A parameter that is left out takes its default.

        With the parameters that it is armed with, this only renews or removes the expiry.
        """
        return await change(name, arming(name, body or {}), client)

    @router.delete("/v1/faults/{name}", responses=problems, dependencies=authorize)
    async def disarm(name: FaultName, client: Client) -> FaultView:
        """Stops the damage. What has leaked stays until a reset."""
        _named(name)
        return await change(name, lambda simulation: simulation.disarm(name), client)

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
        expires_in_seconds=state.expires_in_seconds,
        accepts=_accepts(name),
    )
