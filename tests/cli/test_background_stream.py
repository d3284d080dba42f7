"""A log that nobody reads."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx

from support.processes import COMMAND, Service, environment, wait_for
from tensorsoak.cli.background_stream import BackgroundStream


@contextmanager
def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 512)
    os.set_blocking(writer, True)
    with os.fdopen(reader) as reading, os.fdopen(writer, "w") as writing:
        yield reading, writing


def test_every_line_is_either_written_in_order_or_counted_as_dropped():
    lines = [f"{number:0999}\n" for number in range(1000)]
    with full_pipe() as (reading, writing):
        stream = BackgroundStream(writing)
        stream.writelines(lines)
        kept = []
        while not (line := reading.readline()).startswith("tensorsoak"):
            kept += [line] * (line != "\n")
        stream.write("later\n")
        assert reading.readline() == "later\n"
    assert kept == lines[: len(kept)]
    assert line == f"tensorsoak: dropped {1000 - len(kept)} log lines that nobody was reading\n"


def test_a_service_with_both_streams_full_trains_takes_commands_and_stops():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*COMMAND, "serve", "--port", str(port), "--start-id", "100"]
    with (
        full_pipe() as (_, pipe),
        subprocess.Popen(command, stdout=pipe, stderr=pipe, env=environment()) as process,
        Service(process, f"http://127.0.0.1:{port}") as service,
    ):

        def is_up():
            with suppress(httpx.ConnectError):
                return service.status()

        try:
            wait_for(is_up)
            assert service.post("/v1/counter", json={"ids_left": 1}).is_success
            assert service.after_steps(100)["wraps"] == 1
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
