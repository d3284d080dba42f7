"""Runs the trainer and its HTTP server until a signal, or a failure, ends them."""

import asyncio
import gc
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from tensorsoak.api.app import create_app
from tensorsoak.api.connections import Connections
from tensorsoak.api.errors import CannotListenError
from tensorsoak.api.event_routes import EventWaiters
from tensorsoak.api.guards import is_loopback
from tensorsoak.training.snapshot import Failure
from tensorsoak.training.trainer import Trainer

DRAIN_SECONDS = 1


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if not token and not is_loopback(host):
        raise CannotListenError(
            f"refusing to serve on {host!r} without a token: set TENSORSOAK_TOKEN, or use 127.0.0.1"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "no such host"
        raise CannotListenError(f"cannot listen on {host} port {port}: {reason}") from None
    # asyncio sets this only on sockets of its own making. Without it an answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(
    trainer: Trainer,
    listener: socket.socket,
    token: str | None,
    exit_on_failure: bool,
    announce: Callable[[], None],
) -> Failure | None:
    """Returns the failure that ended the service, if one did."""
    waiters = EventWaiters(trainer)
    config = uvicorn.Config(
        create_app(trainer, waiters, token),
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server = _Server(config, listener, waiters, trainer if exit_on_failure else None)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    gc.freeze()  # a full collection would otherwise walk every imported module
    trainer.start()
    try:
        announce()
        server.run(sockets=[])  # it accepts through Connections
    finally:
        trainer.stop()
    return server.failure


class _Server(uvicorn.Server):
    def __init__(
        self,
        config: uvicorn.Config,
        listener: socket.socket,
        waiters: EventWaiters,
        watched: Trainer | None,
    ) -> None:
        super().__init__(config)
        self._listener = listener
        self._waiters = waiters
        self._watched = watched
        self._connections = Connections(self.server_state.connections)
        self.failure: Failure | None = None

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would raise the signal again, and a clean stop would not exit with 0

    async def main_loop(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            accepting = tasks.create_task(self._connections.accept(self._listener, self._protocol))
            await super().main_loop()
            accepting.cancel()
        self._listener.close()
        self._waiters.release()

    async def on_tick(self, counter: int) -> bool:
        self._connections.close_idle()
        self.failure = self._watched.snapshot.failure if self._watched else None
        return self.failure is not None or await super().on_tick(counter)

    def _protocol(self) -> asyncio.Protocol:
        create: Callable[..., asyncio.Protocol] = self.config.http_protocol_class
        return create(self.config, self.server_state, self.lifespan.state)
