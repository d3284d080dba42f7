"""Every error leaves as an RFC 9457 problem document. The statuses stand in one table."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from tensorsoak.api.errors import UnknownNameError
from tensorsoak.api.schemas import reference
from tensorsoak.runtime.errors import UnsupportedError
from tensorsoak.training.errors import BadValueError, BusyError

MEDIA_TYPE = "application/problem+json"
MAX_DETAIL_CHARACTERS = 1000


STATUSES: dict[type[Exception], HTTPStatus] = {
    BadValueError: HTTPStatus.UNPROCESSABLE_ENTITY,
    UnknownNameError: HTTPStatus.NOT_FOUND,
    UnsupportedError: HTTPStatus.CONFLICT,
    BusyError: HTTPStatus.TOO_MANY_REQUESTS,
}


class Problem(BaseModel):
    """An error, as RFC 9457 defines it."""

    type: str = Field(default="about:blank", description="Always about:blank")
    title: str = Field(description="The phrase of the HTTP status")
    status: int = Field(description="The HTTP status")
    detail: str = Field(description="The cause, for people")


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # A detail may quote the request, and JSON can carry half of a surrogate pair.
    text = detail[:MAX_DETAIL_CHARACTERS].encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=text)
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that can answer with these problems."""
    content = {MEDIA_TYPE: {"schema": reference(Problem)}}
    return {
        status: {"description": HTTPStatus(status).phrase, "content": content}
        for status in statuses
    }


def bad_value(error: Mapping[str, Any]) -> BadValueError:
    """One of pydantic's errors, as the field and what it accepts."""
    if error["type"] == "json_invalid":
        return BadValueError("body", f"not valid JSON: {error['ctx']['error']}")
    field = ".".join(str(part) for part in error["loc"] if part not in ("body", "query", "path"))
    return BadValueError(field or "body", error["msg"].removeprefix("Value error, "))


def install(app: FastAPI) -> None:
    for kind in (*STATUSES, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return problem(422, "; ".join(str(bad_value(each)) for each in error.errors()))
    if isinstance(error, HTTPException):
        if error.status_code == HTTPStatus.BAD_REQUEST:  # FastAPI's word for undecodable bytes
            return problem(422, "the body is not valid JSON")
        return problem(error.status_code, f"{request.url.path}: {error.detail}", error.headers)
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error), {"Retry-After": "1"} if kind is BusyError else None)
    return problem(500, "an unexpected error; the service's log has the traceback")
