"""Puts the routes, the guards and the error handling together."""

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from tensorsoak import __version__
from tensorsoak.api import openapi, problems
from tensorsoak.api.event_routes import EventWaiters, event_routes
from tensorsoak.api.fault_routes import fault_routes
from tensorsoak.api.guards import Guards
from tensorsoak.api.history import Recorder, history_routes
from tensorsoak.api.idempotency import Idempotency
from tensorsoak.api.page import page_routes
from tensorsoak.api.routes import control_routes, monitoring_routes
from tensorsoak.training.trainer import Trainer


def create_app(trainer: Trainer, waiters: EventWaiters, token: str | None = None) -> FastAPI:
    app = FastAPIOffline(
        title="tensorsoak",
        version=__version__,
        summary="A training service that fails on demand.",
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},  # the default calls out to swagger.io
    )
    # Guards checks the token. This only gives /docs its Authorize button.
    authorize = [Depends(HTTPBearer(auto_error=False))] if token else []
    app.include_router(monitoring_routes(trainer))
    app.include_router(event_routes(trainer, waiters))
    app.include_router(history_routes(Recorder(lambda: trainer.snapshot)))
    app.include_router(control_routes(trainer), dependencies=authorize)
    app.include_router(fault_routes(trainer, authorize))
    app.include_router(page_routes())
    app.add_middleware(Idempotency)
    app.add_middleware(Guards, token=token)  # added last, so it runs first
    problems.install(app)
    openapi.install(app)
    return app
