"""The real command and the real server, as child processes on loopback."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from support.fork_server import ForkServer

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
COMMAND = [sys.executable, "-m", "tensorsoak"]


def environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TENSORSOAK_")}
    return inherited | variables


_ENVIRONMENT_AT_START = environment()


@cache
def _fork_server():
    return ForkServer(_ENVIRONMENT_AT_START)


def run_cli(*arguments, env=None, timeout=120, cwd=None, **options):
    """Forks, unless the test sets up Python itself, passes `options` or runs in a thread."""
    arguments, env = [*map(str, arguments)], env or {}
    sets_up_python = any(name.startswith("PYTHON") for name in env)
    if not (sets_up_python or options) and threading.current_thread() is threading.main_thread():
        return _fork_server().run(arguments, environment(**env), cwd, timeout)
    return subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        timeout=timeout,
        cwd=cwd,
        env=environment(**env),
        **options,
    )


def hear_hang_ups():
    """A `preexec_fn`. Under nohup, a child would inherit that they are ignored."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def wait_for(condition, timeout=60, interval=0.02):
    """The first true value of `condition`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(interval)
    return value


class Service(httpx.Client):
    """A client of one server process."""

    def __init__(self, process, url):
        super().__init__(base_url=url, timeout=30, trust_env=False)
        self.process = process
        self.url = url

    def status(self):
        return self.get("/v1/status").raise_for_status().json()

    def status_when(self, condition):
        return wait_for(lambda: status if condition(status := self.status()) else None)

    def after_steps(self, steps):
        goal = self.status()["step"] + steps
        return self.status_when(lambda status: status["step"] >= goal or status["failure"])

    def events(self):
        return self.get("/v1/events").json()["events"]

    def metrics(self):
        """By name, or by `name{value,value}` where there are labels."""
        return {
            sample.name + (f"{{{','.join(sample.labels.values())}}}" if sample.labels else ""): (
                sample.value
            )
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
        }


@contextmanager
def serving(*flags, env=None, stderr=subprocess.DEVNULL, program=COMMAND):
    command = [*program, "serve", "--port", "0", *map(str, flags)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment(**(env or {}))
    ) as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline())
            assert url, "the server did not start"
            with Service(process, url[0]) as service:
                yield service
        finally:
            process.kill()
