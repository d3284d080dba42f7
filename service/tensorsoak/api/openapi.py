"""Completes FastAPI's description of the API, so that a generated client can use all of it."""

from typing import Any

from fastapi import FastAPI

from tensorsoak.api.fault_routes import BODIES
from tensorsoak.api.problems import Problem
from tensorsoak.api.schemas import reference


def install(app: FastAPI) -> None:
    generate = app.openapi

    def complete() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        description = generate()
        # No route has these in its signature: a problem has a media type of its own, and a
        # fault's body is checked against the model that its path names.
        schemas = description["components"]["schemas"]
        schemas.update({model.__name__: model.model_json_schema() for model in BODIES.values()})
        schemas[Problem.__name__] = Problem.model_json_schema()
        body = description["paths"]["/v1/faults/{name}"]["put"]["requestBody"]
        body["content"]["application/json"]["schema"] = {
            "anyOf": [*map(reference, BODIES.values()), {"type": "null"}],
            "description": "The parameters of the fault that the path names",
            "examples": [{"variant": "broken"}],
        }
        return description

    app.openapi = complete  # type: ignore[method-assign]  # FastAPI's documented way
