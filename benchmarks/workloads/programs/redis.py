"""Starts a Redis server, which is the process that is sampled, and loads it.

lru: keys are evicted at maxmemory. The leak sets no maxmemory, and keeps what is written past it.
ttl: keys expire. The leak writes the faulty path's keys with no TTL.
"""

import random
import socket
import subprocess
import time
from collections.abc import Callable
from itertools import count
from tempfile import TemporaryDirectory

from benchmarks.workloads.programs.program import Program, blob, vary


def lru(program: Program, send: Callable[..., None]) -> None:
    max_bytes, written, keys = program.cache_entries * program.entry_bytes, 0, count()
    if not program.leaks:
        send("CONFIG", "SET", "maxmemory", max_bytes)
        send("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    for requests, _, _ in program.ticks():
        for _ in range(requests):
            written += (size := vary(program.entry_bytes))
            send("SET", f"k{next(keys)}", blob(size))
        program.leaked_bytes = max(0, written - max_bytes) if program.leaks else 0


def ttl(program: Program, send: Callable[..., None]) -> None:
    keys = count()
    for requests, faulty_bytes, job_bytes in program.ticks():
        for _ in range(requests):
            seconds = random.randint(program.ttl // 2, program.ttl * 3 // 2)
            send("SET", f"k{next(keys)}", blob(vary(program.entry_bytes)), "EX", seconds)
        for size in program.pieces(faulty_bytes, 2000):
            send("SET", f"s{next(keys)}", blob(size), *([] if program.leaks else ["EX", 10]))
            program.leaked_bytes += size if program.leaks else 0
        if not job_bytes:
            send("DEL", "job")
        program.hold_job(job_bytes, lambda size: send("RPUSH", "job", blob(size)), 60_000)


def load(server: subprocess.Popen[bytes], path: str) -> None:
    connection = socket.socket(socket.AF_UNIX)
    while connection.connect_ex(path):
        if server.poll() is not None:
            raise SystemExit(f"redis-server exited with status {server.returncode}")
        time.sleep(0.05)
    replies = connection.makefile("rb")

    def send(*command: object) -> None:
        words = [word if isinstance(word, bytes) else str(word).encode() for word in command]
        body = b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
        connection.sendall(b"*%d\r\n%s" % (len(words), body))
        if not (reply := replies.readline()).startswith((b"+", b":")):
            raise SystemExit(f"Redis answered {command[0]} with {reply!r}")

    program = Program()
    {"lru": lru, "ttl": ttl}[program.workload](program, send)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        path = f"{folder}/socket"
        command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
            try:
                load(server, path)
            finally:
                server.kill()
