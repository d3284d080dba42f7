"""The parent of a judged command, which sees to it that no process is left behind.

It runs as a script, in a session of its own, so it outlives even a `kill -9` of the judge. Every
orphan of the command becomes its child. It talks to the judge over a socket, one line a message:
first `started PID` or `refused REASON`, then `ended RETURNCODE`. When the command ends or the judge
stops sending, it stops all that remain, says `stopped COUNT`, and exits. If the judge says
`interrupt`, the command first gets SIGINT and a moment to unwind.
"""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import threading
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

    def reap() -> None:
        """Until no descendant is left."""
        with suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == child.pid:
                    tell(f"ended {os.waitstatus_to_exitcode(status)}")
                    ended.set()
                    judge.shutdown(socket.SHUT_RD)  # which ends the wait for the judge's word

    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Were it ignored, exit statuses would be lost.
    # A signal for the whole job reaches the judge too, which decides. The command inherits what is
    # ignored, as under nohup, but no handler.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    try:
        child = subprocess.Popen(
            command,
            start_new_session=True,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)),
        )
    except OSError as error:
        tell(f"refused {error.strerror}")
        return
    tell(f"started {child.pid}")
    ended, reaper = threading.Event(), threading.Thread(target=reap, daemon=True)
    reaper.start()
    with suppress(OSError):
        if judge.recv(64):
            os.killpg(child.pid, signal.SIGINT)
            ended.wait(UNWIND_SECONDS)
    tell(f"stopped {_stop_descendants(reaper)}")


def _stop_descendants(reaper: threading.Thread) -> int:
    """Asks each process once, and kills those that outlast the grace."""
    start = time.monotonic()
    asked: set[psutil.Process] = set()
    while True:
        reaper.join(0.02)
        if not reaper.is_alive() or (waited := time.monotonic() - start) > GIVE_UP_SECONDS:
            return len(asked)
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if waited > GRACE_SECONDS:
                    process.kill()
                elif process not in asked:
                    process.terminate()
            asked.add(process)


if __name__ == "__main__":
    supervise(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
