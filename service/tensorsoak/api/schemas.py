"""The bodies of requests and answers."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from tensorsoak.runtime.policy import MAX_ID_BITS, MIN_ID_BITS, Policy
from tensorsoak.strict_model import StrictModel
from tensorsoak.training.settings import MAX_RATE, MAX_SEED, MIN_MEMORY_LIMIT, MIN_RATE
from tensorsoak.training.snapshot import Failure, FastForwardProgress, Snapshot, State

Id = Annotated[int, Field(ge=-(2**63), le=2**63 - 1)]
Rate = Annotated[float, Field(ge=MIN_RATE, le=MAX_RATE)] | Literal["max"]
PolicyName = Annotated[Policy, Field(strict=False)]


class Jump(StrictModel):
    """Exactly one of the three."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"seconds_left": 3}]})

    next_id: Id | None = None
    ids_left: Annotated[int, Field(ge=0, le=2**32)] | None = None
    seconds_left: Annotated[float, Field(ge=0, le=2**32)] | None = None

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("give exactly one of next_id, ids_left or seconds_left")
        return self


class Jumped(BaseModel):
    old_next_id: int
    new_next_id: int
    warning: str | None = Field(description="Set if the counter will soon reuse an ID in the table")


class FastForward(StrictModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"ids": 10**8}]})

    ids: Annotated[int, Field(ge=1, le=2**53)]


class TrainerPatch(StrictModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"policy": "fixed"}]})

    rate: Rate | None = None
    paused: bool | None = None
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

    policy: PolicyName | None = None
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] | None = None
    start_id: Id | None = None
    id_bits: Annotated[int, Field(ge=MIN_ID_BITS, le=MAX_ID_BITS)] | None = None
    memory_limit_bytes: Annotated[int, Field(ge=MIN_MEMORY_LIMIT)] | None = None


class Status(BaseModel):
    state: State
    policy: Policy
    step: int = Field(description="Steps of this run")
    next_id: int | None
    ids_until_wrap: int | None
    seconds_until_wrap: float | None
    wraps: int = Field(description="Times that the counter has wrapped in this run")
    handles_allocated: int = Field(description="Since the process started")
    handles_per_second: float = Field(description="Measured over the last two seconds")
    logical: int
    native: int
    live: int
    native_bytes: int
    mean_return: float = Field(description="Of the last 100 episodes; 500 is perfect")
    weight_norm: float | None = Field(description="Of the agent's weights; null if not finite")
    failure: Failure | None
    rate: float | Literal["max"]
    seed: int
    id_bits: int
    memory_limit_bytes: int
    host_bytes: int = Field(description="What faults hold on the host; it counts toward the limit")
    fast_forward: FastForwardProgress | None = Field(description="The latest of this run")

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(**{**snapshot._asdict(), "rate": snapshot.rate or "max"})


class Probe(BaseModel):
    status: Literal["ok"] = "ok"
