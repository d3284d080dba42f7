"""Plays one run's plan to its program, restarts it when due, and samples its memory."""

import asyncio
import os
import signal
import time
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.workloads.plan import MIB, TICK_SECONDS, Plan
from benchmarks.workloads.runs import Run

REPOSITORY = Path(__file__).parents[2]
ANSWER_TIMEOUT_SECONDS = 60
EXIT_TIMEOUT_SECONDS = 10
# A crash loop runs on until its last process has leaked this much, so that it ends on a leak.
LAST_PROCESS_LEAK_BYTES = 21 * MIB


class RunError(Exception):
    pass


class Recorder:
    def __init__(self, run: Run, plan: Plan, command: list[str | Path]) -> None:
        self.run, self.plan, self.command = run, plan, command
        # Keyed by the time to the millisecond, so that no time is written twice.
        self.rss: dict[float, int] = {}
        self.heap: dict[float, int] = {}
        self.most_leaked_bytes = 0
        self._restarts = [share * plan.seconds for share in run.restarts_at]
        self._began = time.monotonic()

    async def record(self) -> None:
        first_tick = 0
        while not await self._record_process(first_tick):
            await asyncio.sleep(self.plan.rng.uniform(0.5, 3) * self.plan.time_scale)
            first_tick = int(self._elapsed() / TICK_SECONDS)
        if self.run.leaks != (self.most_leaked_bytes > 0):
            raise RunError(f"it leaked {self.most_leaked_bytes} bytes, so its label would be wrong")

    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    async def _record_process(self, first_tick: int) -> bool:
        """Returns True at the end of the plan, and False when a restart is due."""
        process = await self._start()
        player = asyncio.create_task(self._play(process, first_tick))
        try:
            while True:
                # Sample 50 ms after a tick, when the program has usually served it.
                until_sample = (0.05 - self._elapsed()) % self.plan.sample_seconds
                await asyncio.wait([player], timeout=until_sample)
                if rss := self._read_rss(process):
                    self.rss[round(self._elapsed(), 3)] = rss
                if player.done():
                    player.result()
                    return True
                if self._restarts and self._elapsed() >= self._restarts[0]:
                    del self._restarts[0]
                    return False
                if rss > self.run.limit_mib * MIB:
                    return False
        finally:
            player.cancel()
            await stop(process)

    async def _start(self) -> Process:
        run, plan = self.run, self.plan
        seed = plan.rng.integers(1, 1 << 30)
        numbers = int(run.leaks), seed, plan.cache_entries, plan.entry_bytes, plan.ttl_seconds
        program, *arguments = self.command
        return await asyncio.create_subprocess_exec(
            *[program, *run.jvm_flags, *arguments, run.workload, *map(str, numbers)],
            stdin=PIPE,
            stdout=PIPE,
            cwd=REPOSITORY,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "GOGC": run.gogc},
            start_new_session=True,
        )

    async def _play(self, process: Process, first_tick: int) -> None:
        assert process.stdin and process.stdout
        is_crash_loop = self.run.leaks and self.run.workload == "oomloop"
        for index in range(first_tick, len(self.plan.ticks)):
            await asyncio.sleep(index * TICK_SECONDS - self._elapsed())
            process.stdin.write(b"%d %d %d\n" % self.plan.ticks[index])
            try:
                answer = await asyncio.wait_for(process.stdout.readline(), ANSWER_TIMEOUT_SECONDS)
            except TimeoutError:
                raise RunError(f"it gave no answer for {ANSWER_TIMEOUT_SECONDS} s") from None
            if not answer:
                raise RunError(f"it exited with status {await process.wait()}")
            leaked, *heap = map(int, answer.split())
            self.most_leaked_bytes = max(self.most_leaked_bytes, leaked)
            if heap and index % 2:
                self.heap[round(self._elapsed(), 3)] = heap[0]
            runs_on = is_crash_loop and leaked < LAST_PROCESS_LEAK_BYTES
            if index * TICK_SECONDS >= self.plan.seconds and not runs_on:
                return

    def _read_rss(self, process: Process) -> int:
        """Zero if there is no process to read. Redis is a child of the program that loads it."""
        try:
            program = psutil.Process(process.pid)
            sampled = program.children() if self.run.runtime == "redis" else [program]
            return sum(one.memory_info().rss for one in sampled)
        except psutil.NoSuchProcess:
            return 0


async def stop(process: Process) -> None:
    assert process.stdin
    process.stdin.close()
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), EXIT_TIMEOUT_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
