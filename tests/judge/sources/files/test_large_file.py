import sys

import pytest
from benchmarks.large_file import MIB, measure


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in KiB on Linux")
def test_memory_grows_slowly_enough_for_228_mib_to_peak_under_1_gib():
    (small, _), (large, _) = measure(2 * MIB), measure(22 * MIB)
    per_mib = (large - small) / 20
    assert small + 226 * per_mib < 1024 * MIB
