"""Accepts connections while there are descriptors for them, and closes those that ask nothing.

asyncio's own accept loop logs a traceback for every connection that it has no descriptor for, and
uvicorn closes an idle connection only if it has made a request and has not begun another.
"""

import asyncio
import logging
import math
import resource
import socket
import time
from collections.abc import Callable, Collection
from typing import Any

REQUEST_SECONDS = 10  # for a request's headers to arrive
CROWDED_REQUEST_SECONDS = 0.25  # the same, while others are waiting for a descriptor
RETRY_SECONDS = 0.05
SPARE_DESCRIPTORS = 32  # for the service's own use: /metrics and the page open files
WARNING_INTERVAL_SECONDS = 60

logger = logging.getLogger("tensorsoak")


class Connections:
    def __init__(self, open_connections: Collection[Any]) -> None:
        """Takes uvicorn's live set of protocols. Each has its latest request as `cycle`."""
        self._open = open_connections
        self._idle_since: dict[tuple[Any, Any], float] = {}
        self._warned_at = -math.inf

    async def accept(self, listener: socket.socket, protocol: Callable[[], Any]) -> None:
        listener.setblocking(False)
        while True:
            await _until_readable(listener)
            if len(self._open) >= _capacity():
                await self._make_room(f"{len(self._open)} connections are open")
                continue
            try:
                connection, _ = listener.accept()
                await asyncio.get_running_loop().connect_accepted_socket(protocol, connection)
            except (BlockingIOError, ConnectionError):
                pass  # the client has gone already
            except OSError as error:
                await self._make_room(str(error))

    def close_idle(self, seconds: float = REQUEST_SECONDS) -> None:
        now = time.monotonic()
        idle = [
            (each, each.cycle)
            for each in self._open
            if not each.cycle or each.cycle.response_complete
        ]
        self._idle_since = {key: self._idle_since.get(key, now) for key in idle}
        for (connection, _), since in self._idle_since.items():
            if now - since >= seconds:
                connection.transport.close()

    async def _make_room(self, cause: str) -> None:
        if time.monotonic() - self._warned_at >= WARNING_INTERVAL_SECONDS:
            self._warned_at = time.monotonic()
            logger.warning("short of descriptors (%s): closing idle connections", cause)
        self.close_idle(CROWDED_REQUEST_SECONDS)
        await asyncio.sleep(RETRY_SECONDS)


def _capacity() -> float:
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return (
        math.inf if limit == resource.RLIM_INFINITY else max(limit - SPARE_DESCRIPTORS, limit // 2)
    )


async def _until_readable(listener: socket.socket) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(listener)
