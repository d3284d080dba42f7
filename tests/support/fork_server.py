"""Runs the command in forks of one process that has already imported its libraries.

Imports take most of a short command's time. A fork is still a process of its own, with the real
entry point, streams and exit status. tests/cli/test_process.py covers the start from nothing.
"""

import atexit
import gc
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

PRELOADED = """tensorsoak.api.server tensorsoak.cli.backtest tensorsoak.cli.judge
    tensorsoak.cli.main tensorsoak.cli.soak charset_normalizer dateutil.parser httpcore jinja2
    tensorsoak_judge.library tensorsoak_judge.report.files tensorsoak_judge.sources.dispatch"""


class ForkServer:
    """It runs one command at a time."""

    def __init__(self, env):
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=env,
            )
        atexit.register(self._process.wait)
        atexit.register(self._connection.close)

    def run(self, arguments, env, cwd, timeout):
        with tempfile.TemporaryDirectory() as folder:
            outputs = [Path(folder, name) for name in ("stdout", "stderr")]
            self._connection.send((arguments, env, Path(cwd or ".").absolute(), outputs))
            pid = self._connection.recv()
            try:
                if not self._connection.poll(timeout):
                    raise subprocess.TimeoutExpired(arguments, timeout)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                raise
            finally:
                status = self._connection.recv()
            return subprocess.CompletedProcess(arguments, status, *map(Path.read_text, outputs))


def fork_for_each_request(connection):
    """Returns only in a fork, with its request."""
    with connection, suppress(EOFError, KeyboardInterrupt):
        while True:
            request = connection.recv()
            if not (pid := os.fork()):
                return request
            connection.send(pid)
            connection.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def main():
    for module in PRELOADED.split():
        import_module(module)
    gc.freeze()
    arguments, env, cwd, outputs = fork_for_each_request(Connection(int(sys.argv[1])))
    for descriptor, path in enumerate(outputs, start=1):
        with path.open("ab") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = ["tensorsoak", *arguments]
    import_module("tensorsoak.__main__").run()


if __name__ == "__main__":
    main()
