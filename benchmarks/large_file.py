"""The time and peak memory of judging a large CSV: `python -m benchmarks.large_file`."""

import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

MIB = 1 << 20
# A child of its own runs the judge, so that the peak of its children is the judge's alone.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, usage.ru_maxrss, usage.ru_utime + usage.ru_stime)
"""


def write_leaking_csv(path: Path, size: int) -> None:
    """A row for each second, in whole hours, until the file has `size` bytes."""
    with path.open("w", newline="\r\n") as file:
        file.write("time,rss_bytes,heap_bytes,external_bytes,cache_bytes,open_fds,requests_total\n")
        row = 0
        while file.tell() < size:
            hour = datetime.fromtimestamp(1_735_689_600 + row, UTC).strftime("%Y-%m-%dT%H")
            for second in range(3600):
                row += 1
                sizes = f"{10**9 + 1000 * row},{10**9 + row % 97},{10**9},{10**9}"
                file.write(f"{hour}:{second // 60:02}:{second % 60:02}Z,{sizes},40,{1000 * row}\n")


def measure(size: int) -> tuple[int, float]:
    """The judge's peak resident bytes and its CPU seconds. For Linux, where the peak is in KiB."""
    with tempfile.TemporaryDirectory() as folder:
        write_leaking_csv(path := Path(folder, "large.csv"), size)
        judge = [sys.executable, "-m", "tensorsoak", "judge", str(path)]
        output = subprocess.check_output([sys.executable, "-c", _MEASURE, *judge], text=True)
    status, peak_kib, seconds = output.split()
    if status != "1":
        raise RuntimeError(f"the judge exited with {status}, and not with the 1 of a leak")
    return int(peak_kib) * 1024, float(seconds)


if __name__ == "__main__":
    peak, seconds = measure(228 * MIB)
    print(f"A CSV of 228 MiB: a peak of {peak / MIB:.0f} MiB, and {seconds:.0f} CPU seconds")
