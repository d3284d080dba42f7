"""Sends a request's command to the trainer, in the name of the client that sent it."""

import asyncio
from typing import Annotated

from fastapi import Depends, Header

from tensorsoak.training.errors import BadValueError
from tensorsoak.training.trainer import Command, Result, Trainer

CLIENT_HEADER = "Tensorsoak-Client"
MAX_CLIENT_CHARACTERS = 64


def check_header(name: str, value: str, max_characters: int) -> None:
    if not (1 <= len(value) <= max_characters and value.isascii() and value.isprintable()):
        raise BadValueError(name, f"must be 1 to {max_characters} printable ASCII characters")


async def _client_name(
    client: Annotated[
        str | None,
        Header(
            alias=CLIENT_HEADER,
            description="Your name, for the `client` of the events that this request causes:"
            f" 1 to {MAX_CLIENT_CHARACTERS} printable ASCII characters",
        ),
    ] = None,
) -> str:
    if client is not None:
        check_header(CLIENT_HEADER, client, MAX_CLIENT_CHARACTERS)
    return client or ""


Client = Annotated[str, Depends(_client_name)]


async def apply(trainer: Trainer, command: Command[Result], client: str) -> Result:
    return await asyncio.wrap_future(trainer.submit(command, client))
