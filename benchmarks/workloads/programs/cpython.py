"""CPython's workloads. Each imports its own libraries, so the others' memory excludes them."""

import random
from collections import OrderedDict, deque
from itertools import count
from typing import Any

from benchmarks.workloads.programs.program import Program, blob, vary


def lru(program: Program) -> None:
    cache: OrderedDict[int, object] = OrderedDict()
    keys = count()
    for requests, faulty_bytes, job_bytes in program.ticks():
        for _ in range(requests):
            key, tags = next(keys), [random.random() for _ in range(4)]
            cache[key] = {"id": str(key), "body": blob(vary(program.entry_bytes)), "tags": tags}
            if (hit := key - int(random.expovariate(3 / program.cache_entries))) in cache:
                cache.move_to_end(hit)
            if len(cache) > program.cache_entries:
                cache.popitem(last=False)
        for size in program.pieces(faulty_bytes, 2000):
            program.maybe_leak({"trace": blob(size)}, size)
        program.hold_job(job_bytes, lambda size: {"row": blob(size)}, 6000)


def cycles(program: Program) -> None:
    class Node:
        def __init__(self, size: int) -> None:
            self.body = blob(size)
            self.children = [{"parent": self, "args": [index]} for index in range(8)]

    # Nodes stay here long enough to reach the collector's oldest generation.
    recent: deque[Node] = deque(maxlen=random.randint(150, 400))
    body_bytes = random.randint(6000, 16_000)
    for requests, faulty_bytes, job_bytes in program.ticks():
        recent.extend(Node(vary(body_bytes)) for _ in range(requests))
        for size in program.pieces(faulty_bytes, 16_000):
            program.maybe_leak(Node(size), size)
        program.hold_job(job_bytes, Node, 40_000)


def arrays(program: Program) -> None:
    import numpy as np

    def array(size: float) -> Any:
        return np.ones(max(1, int(size) // 8))

    recent: deque[object] = deque(maxlen=random.randint(30, 90))
    for requests, faulty_bytes, job_bytes in program.ticks():
        for _ in range((requests + 2) // 4):
            batch = array(min(12e6, random.lognormvariate(11.8, 1.3)))
            recent.append(batch * 2)
        for size in program.pieces(faulty_bytes, 100_000):
            program.maybe_leak(array(size)[:1], size)  # A view keeps its whole base alive.
        program.hold_job(job_bytes, array, 3_000_000)


def threads(program: Program) -> None:
    from queue import Queue
    from threading import Lock, Thread

    tasks: Queue[tuple[str, int]] = Queue()
    lock = Lock()

    def work() -> None:
        recent: deque[bytes] = deque(maxlen=60)
        while True:
            task, size = tasks.get()
            if task == "request":
                recent.append([blob(vary(size)) for _ in range(3)][-1])
            with lock:
                if task == "log":
                    program.maybe_leak(blob(size), size)
                if task == "job":
                    program.hold_job(size, blob, 40_000)

    for _ in range(random.randint(6, 14)):
        Thread(target=work, daemon=True).start()
    for requests, faulty_bytes, job_bytes in program.ticks():
        for _ in range(requests // 2):
            tasks.put(("request", int(min(2e6, random.lognormvariate(10, 1.1)))))
        for size in program.pieces(faulty_bytes, 12_000):
            tasks.put(("log", size))
        tasks.put(("job", job_bytes))


def sqlite(program: Program) -> None:
    import sqlite3

    database = sqlite3.connect(":memory:")
    database.executescript(
        "create table events(id integer primary key, user int, body blob);"
        "create index by_user on events(user); create table audit(body blob)"
    )
    prune = "delete from events where id <= (select max(id) from events) - ?"
    query = "select length(body) from events where user between ? and ?"
    for requests, faulty_bytes, job_bytes in program.ticks():
        database.executemany(
            "insert into events(user, body) values(?, ?)",
            [(random.randrange(9999), blob(vary(program.entry_bytes))) for _ in range(requests)],
        )
        if random.random() < 0.03:
            database.execute(prune, [program.cache_entries])
        for size in program.pieces(faulty_bytes, 3000):
            database.execute("insert into audit values(?)", [blob(size)])
            if program.leaks:
                program.leaked_bytes += size
            else:
                database.execute("delete from audit")
        database.execute(query, [requests, requests + 40]).fetchall()
        database.commit()
        program.hold_job(job_bytes, blob, 6000)


def sessions(program: Program) -> None:
    import asyncio

    mean_seconds = random.uniform(6, 25)
    tasks: set[asyncio.Task[bytes]] = set()

    async def session(size: int) -> bytes:
        return await asyncio.sleep(min(60, random.expovariate(1 / mean_seconds)), blob(size))

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async for line in reader:
            requests, faulty_bytes, job_bytes = map(int, line.split())
            for _ in range(requests // 2):
                tasks.add(task := asyncio.create_task(session(vary(80_000))))
                task.add_done_callback(tasks.discard)
            for size in program.pieces(faulty_bytes, 8000):
                future: asyncio.Future[bytes] = asyncio.Future()
                future.set_result(blob(size))
                program.maybe_leak(future, size)
            program.hold_job(job_bytes, blob, 200_000)
            writer.write(blob(requests * 500) + b"\n")
        writer.close()

    async def send_ticks() -> None:
        server = await asyncio.start_server(serve, "127.0.0.1", 0)
        address = server.sockets[0].getsockname()
        reader, writer = await asyncio.open_connection(*address, limit=1 << 20)
        ticks = program.ticks()
        while tick := await asyncio.to_thread(lambda: next(ticks, None)):
            writer.write(b"%d %d %d\n" % tuple(tick))
            await reader.readline()
        writer.write_eof()
        await reader.read()

    asyncio.run(send_ticks())


WORKLOADS = {
    "lru": lru,
    "restart": lru,
    "cycles": cycles,
    "numpy": arrays,
    "threads": threads,
    "sqlite": sqlite,
    "asyncio": sessions,
}

if __name__ == "__main__":
    program = Program()
    WORKLOADS[program.workload](program)
