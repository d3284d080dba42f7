"""The bodies of requests and answers."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from tensorsoak.runtime.policy import MAX_ID_BITS, MIN_ID_BITS, Policy
from tensorsoak.strict_model import StrictModel
from tensorsoak.training.settings import MAX_RATE, MAX_SEED, MIN_MEMORY_LIMIT, MIN_RATE
from tensorsoak.training.snapshot import Failure, FastForwardProgress, Snapshot, State

Id = Annotated[int, Field(ge=-(2**63), le=2**63 - 1)]
# Not as `const`, which a generated client takes for the union's only value.
FlatOut = Annotated[Literal["max"], WithJsonSchema({"type": "string", "enum": ["max"]})]
Rate = Annotated[float, Field(ge=MIN_RATE, le=MAX_RATE)] | FlatOut
PolicyName = Annotated[Policy, Field(strict=False)]


def reference(model: type[BaseModel]) -> dict[str, str]:
    """To the model's schema in the OpenAPI description."""
    return {"$ref": f"#/components/schemas/{model.__name__}"}


class Jump(StrictModel):
    """Exactly one of the three."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"seconds_left": 3}]})

    next_id: Id | None = Field(default=None, description="Sets the counter to this ID")
    ids_left: Annotated[int, Field(ge=0, le=2**32)] | None = Field(
        default=None, description="Sets it this many IDs before the wrap"
    )
    seconds_left: Annotated[float, Field(ge=0, le=2**32)] | None = Field(
        default=None, description="Sets it this long before the wrap, at the set rate if any"
    )

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("give exactly one of next_id, ids_left or seconds_left")
        return self


class Jumped(BaseModel):
    old_next_id: int = Field(description="Where the counter stood")
    new_next_id: int = Field(description="Where it stands now")
    warning: str | None = Field(description="Set if the counter will soon reuse an ID in the table")


class FastForward(StrictModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"ids": 10**8}]})

    ids: Annotated[int, Field(ge=1, le=2**53)] = Field(
        description="How many IDs to allocate and dispose"
    )


class TrainerPatch(StrictModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"policy": "fixed"}]})

    rate: Rate | None = Field(default=None, description='Handles a second, or "max" for flat out')
    paused: bool | None = Field(default=None, description="Stops the steps, or lets them go on")
    policy: PolicyName | None = Field(None, description="legacy, workaround or fixed")

    @field_validator("rate", mode="wrap")
    @classmethod
    def _one_complaint(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError:
            raise ValueError(f'must be a number from {MIN_RATE} to {MAX_RATE}, or "max"') from None


class Reset(StrictModel):
    """Without `policy` or `seed` the present one stays. The others hold for this run alone."""

    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    policy: PolicyName | None = Field(
        default=None, description="The ID allocator and dispose guard"
    )
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] | None = Field(
        default=None, description="Same seed, same run"
    )
    start_id: Id | None = Field(
        default=None, description="Jumps the counter here before the first step"
    )
    id_bits: Annotated[int, Field(ge=MIN_ID_BITS, le=MAX_ID_BITS)] | None = Field(
        default=None, description="Width of an ID"
    )
    memory_limit_bytes: Annotated[int, Field(ge=MIN_MEMORY_LIMIT)] | None = Field(
        default=None, description="At most the service's --memory-limit"
    )


class Status(BaseModel):
    state: State = Field(description="A stalled trainer is still `running`")
    policy: Policy = Field(description="The ID allocator and dispose guard")
    step: int = Field(description="Steps of this run")
    next_id: int | None = Field(description="Where the counter stands; null under pool")
    ids_until_wrap: int | None = Field(
        description="IDs left before the counter turns negative; null under pool"
    )
    seconds_until_wrap: float | None = Field(
        description="At the set rate, or else the measured one; null without a counter or a rate"
    )
    wraps: int = Field(description="Times that the counter has wrapped in this run")
    handles_allocated: int = Field(description="Since the process started")
    handles_per_second: float = Field(description="Measured over the last two seconds")
    logical: int = Field(description="Tensors that the host believes exist")
    native: int = Field(description="Entries in the C handle table")
    live: int = Field(description="C tensor objects not yet freed, orphans included")
    native_bytes: int = Field(description="Memory that the C core holds")
    mean_return: float = Field(description="Of the last 100 episodes; 500 is perfect")
    weight_norm: float | None = Field(description="Of the agent's weights; null if not finite")
    failure: Failure | None = Field(description="What ended the run; null unless `state` is failed")
    rate: float | FlatOut = Field(description='Handles a second that it is set to, or "max"')
    seed: int = Field(description="Of this run")
    id_bits: int = Field(description="Width of an ID")
    memory_limit_bytes: int = Field(description="Native and host bytes at which the run fails")
    host_bytes: int = Field(description="What faults hold on the host; it counts toward the limit")
    fast_forward: FastForwardProgress | None = Field(description="The latest of this run")

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(**{**snapshot._asdict(), "rate": snapshot.rate or "max"})


class Probe(BaseModel):
    status: Literal["ok"] = Field(default="ok", description="Always ok")
