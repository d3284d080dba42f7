"""What Linux's /proc says of one process."""

import os
import re
import sys
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.redaction import MODULE, SCRIPT

SAMPLER = "tensorsoak_judge.sources.process.sampler"
"""The module that `watch()` runs as a process."""
_FORKED_WITHOUT_EXEC = 0x40
_STATUS_FIELDS = re.compile(rb"\n(VmRSS|RssAnon|RssFile|RssShmem|VmSwap|Threads):\s+(\d+)")
_SHARED_MEMORY = re.compile(
    rb"^(\w+)-(\w+) ...s (\w+ \S+ \d+) +(?:/dev/shm/|/dev/zero|/memfd:|/SYSV|\[anon_shmem)", re.M
)
_INTERPRETER = re.compile(
    r"(python|pypy|node|deno|bun|ruby|perl|php|java|julia|(ba|da|z)?sh)[\d.]*"
)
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
    file_bytes: int = 0


class Program(NamedTuple):
    name: str
    rank: str = ""
    tracks_shared_memory: bool = False
    """It is the helper that Python starts for a program that may make shared memory."""
    executable: str = ""
    """The name of its binary, which for a script is the interpreter."""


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
    return parse_status(_read(pid, "status"))


def parse_status(text: bytes) -> Status | None:
    fields = Counter({name: int(value) for name, value in _STATUS_FIELDS.findall(text)})
    if not (resident := fields[b"VmRSS"]):
        return None
    return Status(
        text[: text.index(b"\n")],
        # gVisor gives only the whole resident size.
        1024 * (fields.get(b"RssAnon", resident) + fields[b"VmSwap"]),
        1024 * fields[b"RssShmem"],
        fields[b"Threads"],
        1024 * fields[b"RssFile"],
    )


def read_rollup(pid: int) -> dict[str, int]:
    """The sums over all its pages, in bytes. It is slow, since the kernel walks every one."""
    fields = re.findall(r"\n(\w+):\s+(\d+) kB", _read(pid, "smaps_rollup").decode())
    return {name: 1024 * int(value) for name, value in fields}


def count_descriptors(pid: int) -> int:
    folder = f"/proc/{pid}/fd"
    # Since Linux 6.2 the folder's size is the count, however many there are.
    return os.stat(folder).st_size or len(os.listdir(folder))  # noqa: PTH116, PTH208


def group_descriptors(pid: int) -> Counter[str]:
    """By kind, or by path. Files of one folder that are each open once are one group."""
    targets = Counter[str]()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets[re.sub(r":\[\d+\]$", "", str(link.readlink()))] += 1
    groups = Counter[str]()
    for target, count in targets.items():
        is_alone = count == 1 and target.startswith("/")
        groups[f"{Path(target).parent}/*" if is_alone else target] += count
    return groups


def group_threads(pid: int) -> Counter[str]:
    """By name, without the numbers in it."""
    names = Counter[str]()
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            name = (task / "comm").read_text(errors="replace").strip()
            names[re.sub(r"(?<=[-_ #:])\d+", "*", name)] += 1
    return names


def list_shared_files() -> dict[int, int]:
    """The bytes in each of this user's files in /dev/shm, by inode."""
    sizes = {}
    with suppress(OSError), os.scandir("/dev/shm") as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if (found := entry.stat(follow_symlinks=False)).st_uid == os.geteuid():
                    sizes[found.st_ino] = 512 * found.st_blocks
    return sizes


def read_shared_segments(pid: int) -> dict[bytes, int]:
    """The size of each piece of shared memory that it maps, by a key that all sharers agree on."""
    maps = Path(f"/proc/{pid}/maps").read_bytes()
    return {key: int(end, 16) - int(start, 16) for start, end, key in _SHARED_MEMORY.findall(maps)}


def read_program(pid: int) -> Program:
    name, line = (_read(pid, file).decode(errors="replace") for file in ("comm", "cmdline"))
    rank, executable = None, ""
    with suppress(PermissionError):
        rank = re.search(rb"(?:^|\0)RANK=(\d+)\0", Path(f"/proc/{pid}/environ").read_bytes())
        executable = Path(f"/proc/{pid}/exe").readlink().name
    return Program(
        short_command(name.strip(), line.split("\0")),
        rank[1].decode() if rank else "",
        "multiprocessing.resource_tracker" in line,
        executable,
    )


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
            if flag == "-m" and MODULE.fullmatch(argument):
                return f"{name} -m {argument[:_LONGEST_NAME]}"
            if SCRIPT.fullmatch(argument):
                return f"{name} {Path(argument).name[-_LONGEST_NAME:]}"
    return name


def _read(pid: int, name: str) -> bytes:
    # A third of the cost of `open`, and this runs for every process at every sample.
    descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
    try:
        return os.read(descriptor, 16384)
    finally:
        os.close(descriptor)
