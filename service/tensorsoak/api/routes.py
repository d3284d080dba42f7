"""The routes that read and steer the trainer."""

from dataclasses import replace

from fastapi import APIRouter, Depends, Response
from prometheus_client import generate_latest

from tensorsoak.api.commands import Client, apply
from tensorsoak.api.idempotency import takes_a_key
from tensorsoak.api.metrics import create_registry
from tensorsoak.api.problems import documented, problem
from tensorsoak.api.schemas import (
    FastForward,
    Jump,
    Jumped,
    Probe,
    Reset,
    Status,
    TrainerPatch,
)
from tensorsoak.runtime.census import Census, take_census
from tensorsoak.training.simulation import Simulation
from tensorsoak.training.snapshot import FastForwardProgress
from tensorsoak.training.trainer import Trainer

METRICS_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
WRITE_PROBLEMS = documented(401, 403, 408, 409, 413, 422, 429)
KEYED = [Depends(takes_a_key)]


def monitoring_routes(trainer: Trainer) -> APIRouter:
    router = APIRouter(tags=["monitoring"])
    registry = create_registry(lambda: trainer.snapshot)

    @router.get("/v1/status")
    async def status() -> Status:
        """The counts, the counter and the state, all from one moment."""
        return Status.of(trainer.snapshot)

    @router.get("/v1/handles", responses=documented(429))
    async def handles() -> Census:
        """What holds native memory: ID ranges, allocation sites, ages, and orphans."""
        return await apply(trainer, lambda simulation: take_census(simulation.run.backend), "")

    @router.get(
        "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
    )
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=METRICS_MEDIA_TYPE)

    @router.get("/healthz")
    async def health() -> Probe:
        """200 while HTTP serves."""
        return Probe()

    @router.get("/readyz", response_model=Probe, responses=documented(503))
    async def readiness() -> Probe | Response:
        """503 once the trainer has failed."""
        failure = trainer.snapshot.failure
        return problem(503, f"the trainer has failed: {failure.message}") if failure else Probe()

    return router


def control_routes(trainer: Trainer) -> APIRouter:
    router = APIRouter(tags=["control"], responses=WRITE_PROBLEMS)

    @router.post("/v1/counter", dependencies=KEYED)
    async def jump(body: Jump, client: Client) -> Jumped:
        """Sets the ID counter. The table stays as it is."""

        def command(simulation: Simulation) -> Jumped:
            old, new = simulation.jump(**body.model_dump())
            return Jumped(old_next_id=old, new_next_id=new, warning=simulation.collision_warning())

        return await apply(trainer, command, client)

    @router.post("/v1/counter/fast-forward", status_code=202, dependencies=KEYED)
    async def fast_forward(body: FastForward, client: Client) -> FastForwardProgress:
        """Really allocates and disposes that many IDs, between steps. The status has progress."""
        return await apply(
            trainer, lambda simulation: simulation.start_fast_forward(body.ids), client
        )

    @router.delete("/v1/counter/fast-forward")
    async def cancel_fast_forward(client: Client) -> FastForwardProgress:
        """Stops the fast-forward where it is."""
        return await apply(trainer, Simulation.cancel_fast_forward, client)

    @router.patch("/v1/trainer")
    async def patch(body: TrainerPatch, client: Client) -> Status:
        """Changes the rate, pauses, or hot-patches the policy of the running process."""

        def command(simulation: Simulation) -> Status:
            changes = replace(simulation.settings, policy=body.policy or simulation.settings.policy)
            if body.rate is not None:
                changes = replace(changes, rate=None if body.rate == "max" else body.rate)
            simulation.patch(changes, body.paused)
            return Status.of(simulation.snapshot())

        return await apply(trainer, command, client)

    @router.post("/v1/reset", dependencies=KEYED)
    async def reset(client: Client, body: Reset | None = None) -> Status:
        """Frees everything, disarms the faults, and runs a fresh agent."""

        def command(simulation: Simulation) -> Status:
            simulation.reset(**(body or Reset()).model_dump())
            return Status.of(simulation.snapshot())

        return await apply(trainer, command, client)

    return router
