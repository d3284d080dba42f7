<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="handles" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="tensorsoak.handles" name="legacy" time="5.529">
      <system-out>Native leak: tensorsoak_native_tensors grows by 3,678 from 208 ms on, while tensorsoak_logical_tensors does not.
  Since: 2026-12-29 14:14:43 UTC (208 ms after the first sample). Rate: 691/s. Meets the limit: 2026-12-29 14:20:35 UTC (5 min 47 s after the last sample, for tensorsoak_native_bytes).
  Leaking with it: process_resident_memory_bytes (2.91 MiB/s), tensorsoak_live_tensors (691/s), tensorsoak_native_bytes (2.91 MiB/s).
Forecast: at 20,135 IDs a second, the ID counter wraps in 15 h 50 min, and under legacy every later handle leaks.
  Next wrap: 2026-12-30 06:04 UTC.

SERIES                         VERDICT  ONSET                    RATE        TO LIMIT    WOULD SHOW  WHY
tensorsoak_native_tensors      leak     2026-12-29 14:14:43 UTC  691/s                               grows by 3,678 from 208 ms on
process_resident_memory_bytes  leak     2026-12-29 14:14:43 UTC  2.91 MiB/s                          grows by 15.2 MiB from 291 ms on
tensorsoak_live_tensors        leak     2026-12-29 14:14:43 UTC  691/s                               grows by 3,678 from 208 ms on
tensorsoak_native_bytes        leak     2026-12-29 14:14:43 UTC  2.91 MiB/s  5 min 47 s              grows by 15.5 MiB from 222 ms on
tensorsoak_logical_tensors     clean                                                     9.04/s      has no steady growth of 9.04/s or more

Note: the run was resumed after a gap of 1.4 s from 1.1 s on, which has no samples and is no part of its duration

verdict: leak (native_leak)

ALERT     RESULT          OUTCOME  AFTER THE FAULT  LEAD
Jumped    fired           caught   4.8 s
Watchdog  already firing  noisy

PASSED: handles under legacy: leak (native_leak), as expected</system-out>
    </testcase>
  </testsuite>
</testsuites>