"""Real runners, and a proxy to put between one and its service."""

import json
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from support.processes import COMMAND, environment, hear_hang_ups, wait_for

SCENARIOS = {
    "calm": "duration = 3",
    "long": 'duration = "25s"',
    "wrap": """duration = 4
        timeline = [{ at = 1, action = "jump", ids_left = 13 }]
        expect.legacy = { verdict = "leak", diagnosis = "native_leak" }""",
    "drops": """duration = 4
        timeline = [{ at = 0.5, action = "arm", fault = "dropped_tensors" }]
        expect.default = { verdict = "leak", diagnosis = "logical_leak" }""",
    # It fails at once, and leaves a failed trainer with another policy, rate and seed.
    "wreck": """duration = 20
        service = { policy = "workaround", id_bits = 12, rate = 50000, seed = 7 }""",
}


def scenario(folder, name, text=None):
    (path := folder / f"{name}.toml").write_text(text or SCENARIOS[name])
    return path


def result_in(folder):
    return json.loads((folder / "result.json").read_text())


def journal_of(out):
    path = out / "rounds.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def contents(folder):
    """Every file's bytes, and the inode that would change if it were written again."""
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder): (path.read_bytes(), path.stat().st_ino) for path in files}


def wait_for_samples(folder, rows=5, pattern="samples.csv"):
    def path_with_rows():
        return next((p for p in folder.glob(pattern) if p.read_text().count("\n") > rows), None)

    return wait_for(path_with_rows)


@contextmanager
def running_soak(*arguments):
    """A runner, with `said()` for its output so far."""
    with tempfile.NamedTemporaryFile("a") as log:
        command = [*COMMAND, "soak", *map(str, arguments)]
        with subprocess.Popen(
            command, stdout=log, stderr=log, env=environment(), preexec_fn=hear_hang_ups
        ) as process:
            process.said = lambda: Path(log.name).read_text()
            try:
                yield process
            finally:
                process.kill()


@contextmanager
def proxy(service, relay):
    """`relay(method, path, body, send)` gives the status and body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {k: v for k, v in self.headers.items() if k.lower() != "host"}
            answered = {}

            def send():
                url = service.url + self.path
                got = client.request(self.command, url, content=body, headers=headers)
                answered.update(got.headers)
                return got.status_code, got.content

            if answer := relay(self.command, self.path, body, send):
                with suppress(OSError):
                    self.send_response(answer[0])
                    if replayed := answered.get("idempotent-replayed"):
                        self.send_header("idempotent-replayed", replayed)
                    self.end_headers()
                    self.wfile.write(answer[1])

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

        def log_message(self, *_):
            pass

    with (
        httpx.Client(trust_env=False) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
