"""The parent of a judged command, which sees to it that no process is left behind.

It runs as a script, in a session of its own, so it outlives even a `kill -9` of the judge. Every
orphan of the command becomes its child. It talks to the judge over a socket, one line a message:
first `started PID` or `refused REASON`, then `ended RETURNCODE`. When the command ends or the judge
stops sending, it stops all that remain, says `stopped COUNT`, and exits. If the judge says
`interrupt`, the command first gets SIGINT and a moment to unwind.
"""

import ctypes
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

UNWIND_SECONDS, GRACE_SECONDS = 5.0, 3.0
# A process that belongs to another user, or hangs in the kernel, cannot be killed.
GIVE_UP_SECONDS = GRACE_SECONDS + 10
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def supervise(judge: socket.socket, command: list[str]) -> None:
    def tell(message: str) -> None:
        with suppress(OSError):
            judge.sendall(f"{message}\n".encode())

    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    signals = _signals_as_socket()
    try:
        child = subprocess.Popen(
            command,
            start_new_session=True,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)),
        )
    except OSError as error:
        tell(f"refused {error.strerror}")
        return
    try:
        tell(f"started {child.pid}")
        while judge not in select.select([judge, signals], [], [])[0]:
            signals.recv(4096)
            if (returncode := _reap().get(child.pid)) is not None:
                tell(f"ended {returncode}")
                return
        if judge.recv(64):
            with suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(child.pid, signal.SIGINT)
                child.wait(UNWIND_SECONDS)
    finally:
        tell(f"stopped {_stop_descendants()}")


def _signals_as_socket() -> socket.socket:
    """A signal only wakes this process. One sent to the whole job reaches the judge too."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # The command inherits what is ignored, as under nohup, but no handler.
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    return reader


def _reap() -> dict[int, int]:
    returncodes = {}
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            returncodes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return returncodes


def _has_children() -> bool:
    _reap()
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _stop_descendants() -> int:
    """Asks each process once, and kills those that outlast the grace."""
    start = time.monotonic()
    asked: set[psutil.Process] = set()
    while _has_children() and (waited := time.monotonic() - start) < GIVE_UP_SECONDS:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if waited > GRACE_SECONDS:
                    process.kill()
                elif process not in asked:
                    process.terminate()
            asked.add(process)
        time.sleep(0.02)
    return len(asked)


if __name__ == "__main__":
    supervise(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
