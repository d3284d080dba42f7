<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="wrap" tests="2" failures="0" errors="0" skipped="0">
    <testcase classname="tensorsoak.wrap" name="legacy" time="4.002">
      <system-out>Native leak: tensorsoak_native_tensors grows by 51,852 from 1.5 s on, while tensorsoak_logical_tensors does not.
  Since: 2026-12-29 14:13:22 UTC (1.5 s after the first sample). Rate: 20,997/s. Meets the limit: 2026-12-29 14:13:35 UTC (10.9 s after the last sample, for tensorsoak_native_bytes).
  Leaking with it: process_resident_memory_bytes (19.1 MiB/s), tensorsoak_live_tensors (20,997/s), tensorsoak_native_bytes (19 MiB/s).
Forecast: at 21,212 IDs a second, the ID counter has wrapped, and comes round to IDs that are still in use in 28 h 7 min.
  Next wrap: 2026-12-31 22:28 UTC.

SERIES                         VERDICT  ONSET                    RATE        TO LIMIT  WOULD SHOW  WHY
tensorsoak_native_tensors      leak     2026-12-29 14:13:22 UTC  20,997/s                          grows by 51,852 from 1.5 s on
process_resident_memory_bytes  leak     2026-12-29 14:13:22 UTC  19.1 MiB/s                        grows by 46.8 MiB from 1.5 s on
tensorsoak_live_tensors        leak     2026-12-29 14:13:22 UTC  20,997/s                          grows by 51,852 from 1.5 s on
tensorsoak_native_bytes        leak     2026-12-29 14:13:22 UTC  19 MiB/s    10.9 s                grows by 47.2 MiB from 1.5 s on
tensorsoak_logical_tensors     clean                                                   8.83/s      has no steady growth of 8.83/s or more

verdict: leak (native_leak)

REQUESTS  ERRORS  P50     P90      P99      MAX
82        0       9.2 ms  27.2 ms  42.9 ms  42.9 ms

PASSED: wrap under legacy: leak (native_leak), as expected</system-out>
    </testcase>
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