"""What Linux's /proc says of one process.

Only counters that the kernel keeps ready are read. The proportional set size is not one: it walks
every page, which takes about 14 ms for each resident GiB.
"""

import os
import re
import sys
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tensorsoak_judge.support.errors import BadInputError

SAMPLER = "tensorsoak_judge.sources.process.sampler"
"""The module that `watch()` runs as a process."""
_FORKED_WITHOUT_EXEC = 0x40
_STATUS_FIELDS = re.compile(rb"\n(RssAnon|RssShmem|VmSwap|Threads):\s+(\d+)")
_SHARED_MEMORY = re.compile(
    rb"^(\w+)-(\w+) ...s (\w+ \S+ \d+) +(?:/dev/shm/|/dev/zero|/memfd:|/SYSV|\[anon_shmem)", re.M
)
_INTERPRETER = re.compile(
    r"(python|pypy|node|deno|bun|ruby|perl|php|java|julia|(ba|da|z)?sh)[\d.]*"
)
_SCRIPT = re.compile(r"[\w./ -]+\.(py|[cm]?[jt]s|sh|rb|pl|php|jar|jl)")
_MODULE = re.compile(r"[\w.]+")
_LONGEST_NAME = 60


class Lineage(NamedTuple):
    parent: int
    group: int
    session: int
    started: int
    """In clock ticks since boot. With the pid, it tells one process from every other."""
    is_fork: bool
    """It still runs its parent's program, and so began with its parent's pages."""


class Status(NamedTuple):
    name: bytes
    anonymous_bytes: int
    """Resident or swapped. Sharing a page, or copying it on a write, does not change this."""
    resident_shared_bytes: int
    threads: int


def require_linux() -> None:
    if sys.platform != "linux":
        raise BadInputError("watching a process tree needs Linux")


def list_processes() -> set[tuple[int, int]]:
    """Each pid with its folder's inode, which changes when the pid is used again."""
    with os.scandir("/proc") as entries:
        return {(int(entry.name), entry.inode()) for entry in entries if entry.name.isdigit()}


def read_lineage(pid: int) -> Lineage:
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    parent, group, session, flags, started = (int(fields[i]) for i in (1, 2, 3, 6, 19))
    return Lineage(parent, group, session, started, bool(flags & _FORKED_WITHOUT_EXEC))


def read_status(pid: int) -> Status | None:
    """None for a process that has exited and is not yet reaped."""
    text = _read(pid, "status")
    fields = dict(_STATUS_FIELDS.findall(text))
    if b"RssAnon" not in fields:
        return None
    return Status(
        text[: text.index(b"\n")],
        1024 * (int(fields[b"RssAnon"]) + int(fields[b"VmSwap"])),
        1024 * int(fields[b"RssShmem"]),
        int(fields[b"Threads"]),
    )


def count_descriptors(pid: int) -> int:
    folder = f"/proc/{pid}/fd"
    # Since Linux 6.2 the folder's size is the count, however many there are.
    return os.stat(folder).st_size or len(os.listdir(folder))  # noqa: PTH116, PTH208


def read_shared_segments(pid: int) -> dict[bytes, int]:
    """The size of each piece of shared memory that it maps, by a key that all sharers agree on."""
    maps = Path(f"/proc/{pid}/maps").read_bytes()
    return {key: int(end, 16) - int(start, 16) for start, end, key in _SHARED_MEMORY.findall(maps)}


def read_program(pid: int) -> str:
    name = _read(pid, "comm").decode(errors="replace").strip()
    return short_command(name, _read(pid, "cmdline").decode(errors="replace").split("\0"))


def short_command(name: str, arguments: list[str]) -> str:
    """The program, and an interpreter's script or module. Any other argument may be a secret."""
    # A process that sets its own title may have put arguments in its name.
    name = name.partition(" ")[0]
    if "--multiprocessing-fork" in arguments:
        return f"{name} multiprocessing"
    if _INTERPRETER.fullmatch(name):
        for flag, argument in pairwise(arguments):
            if flag in ("-c", "-e"):
                return f"{name} {flag}"
            if flag == "-m" and _MODULE.fullmatch(argument):
                return f"{name} -m {argument[:_LONGEST_NAME]}"
            if _SCRIPT.fullmatch(argument):
                return f"{name} {Path(argument).name[-_LONGEST_NAME:]}"
    return name


def _read(pid: int, name: str) -> bytes:
    # A third of the cost of `open`, and this runs for every process at every sample.
    descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
    try:
        return os.read(descriptor, 16384)
    finally:
        os.close(descriptor)
