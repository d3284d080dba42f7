<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="wrap" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="tensorsoak.wrap" name="fixed" time="4.005">
      <system-out>No leak in 5 series over 4 s.
  Sampled: 2026-12-29 14:13:26 UTC to 2026-12-29 14:13:30 UTC.
Forecast: at 20,890 IDs a second, the ID counter wraps in 2 d 9 h, which is harmless under fixed.
  Next wrap: 2026-12-31 23:20 UTC.

SERIES                         VERDICT  WOULD SHOW  WHY
process_resident_memory_bytes  clean    2.21 MiB/s  has no steady growth of 2.21 MiB/s or more
tensorsoak_logical_tensors     clean    8.83/s      has no steady growth of 8.83/s or more
tensorsoak_native_tensors      clean    8.83/s      has no steady growth of 8.83/s or more
tensorsoak_live_tensors        clean    8.83/s      has no steady growth of 8.83/s or more
tensorsoak_native_bytes        clean    2.21 MiB/s  has no steady growth of 2.21 MiB/s or more

verdict: clean

REQUESTS  ERRORS  P50     P90      P99      MAX
82        0       9.2 ms  20.2 ms  42.1 ms  42.1 ms

PASSED: wrap under fixed: clean, as expected</system-out>
    </testcase>
  </testsuite>
</testsuites>