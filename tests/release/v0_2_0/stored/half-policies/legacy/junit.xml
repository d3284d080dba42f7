<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="wrap" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="tensorsoak.wrap" name="legacy" time="4.000">
      <system-out>Native leak: tensorsoak_native_tensors grows by 51,807 from 1.5 s on, while tensorsoak_logical_tensors does not.
  Since: 2026-12-29 14:13:30 UTC (1.5 s after the first sample). Rate: 20,965/s. Meets the limit: 2026-12-29 14:14:24 UTC (51.4 s after the last sample, for tensorsoak_native_bytes).
  Leaking with it: process_resident_memory_bytes (19.1 MiB/s), tensorsoak_live_tensors (20,965/s), tensorsoak_native_bytes (19 MiB/s).
Forecast: at 21,026 IDs a second, the ID counter has wrapped, and comes round to IDs that are still in use in 28 h 22 min.
  Next wrap: 2026-12-31 22:57 UTC.

SERIES                         VERDICT  ONSET                    RATE        TO LIMIT  WOULD SHOW  WHY
tensorsoak_native_tensors      leak     2026-12-29 14:13:30 UTC  20,965/s                          grows by 51,807 from 1.5 s on
process_resident_memory_bytes  leak     2026-12-29 14:13:30 UTC  19.1 MiB/s                        grows by 46.9 MiB from 1.5 s on
tensorsoak_live_tensors        leak     2026-12-29 14:13:30 UTC  20,965/s                          grows by 51,807 from 1.5 s on
tensorsoak_native_bytes        leak     2026-12-29 14:13:30 UTC  19 MiB/s    51.4 s                grows by 47.2 MiB from 1.5 s on
tensorsoak_logical_tensors     clean                                                   8.84/s      has no steady growth of 8.84/s or more

verdict: leak (native_leak)

PASSED: wrap under legacy: leak (native_leak), as expected</system-out>
    </testcase>
  </testsuite>
</testsuites>