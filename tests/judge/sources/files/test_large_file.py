import subprocess
import sys
from datetime import UTC, datetime

import pytest

SIZE = 228 << 20
ROWS_AN_HOUR = 3600
# A child of its own runs the judge, so that the peak of its children is the judge's alone.
MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in KiB on Linux")
def test_a_file_of_228_mib_peaks_under_1_gib(tmp_path):
    path = tmp_path / "large.csv"
    with path.open("w", newline="\r\n") as file:
        file.write("time,rss_bytes,heap_bytes,external_bytes,cache_bytes,open_fds,requests_total\n")
        row = 0
        while file.tell() < SIZE:
            hour = datetime.fromtimestamp(1_735_689_600 + row, UTC).strftime("%Y-%m-%dT%H")
            for second in range(ROWS_AN_HOUR):
                row += 1
                sizes = f"{10**9 + 1000 * row},{10**9 + row % 97},{10**9},{10**9}"
                file.write(f"{hour}:{second // 60:02}:{second % 60:02}Z,{sizes},40,{1000 * row}\n")
    judge = [sys.executable, "-m", "tensorsoak", "judge", str(path)]
    result = subprocess.run(
        [sys.executable, "-c", MEASURE, *judge], capture_output=True, text=True, check=True
    )
    path.unlink()
    status, peak_kib = map(int, result.stdout.split())
    assert status == 1, result.stderr
    assert peak_kib < 1 << 20
