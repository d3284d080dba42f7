<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="wrap" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="tensorsoak.wrap" name="legacy" time="4.000">
      <system-out>Native leak: tensorsoak_native_tensors grows by 52,332 from 1.5 s on, while tensorsoak_logical_tensors does not.
  Since: 2026-12-29 14:13:19 UTC (1.5 s after the first sample). Rate: 20,928/s. Meets the limit: 2026-12-29 14:14:13 UTC (51.6 s after the last sample, for tensorsoak_native_bytes).
  Leaking with it: process_resident_memory_bytes (18.9 MiB/s), tensorsoak_live_tensors (20,928/s), tensorsoak_native_bytes (18.9 MiB/s).
Forecast: at 20,940 IDs a second, the ID counter has wrapped, and comes round to IDs that are still in use in 28 h 29 min.
  Next wrap: 2026-12-31 23:11 UTC.

SERIES                         VERDICT  ONSET                    RATE        TO LIMIT  WOULD SHOW  WHY
tensorsoak_native_tensors      leak     2026-12-29 14:13:19 UTC  20,928/s                          grows by 52,332 from 1.5 s on
process_resident_memory_bytes  leak     2026-12-29 14:13:19 UTC  18.9 MiB/s                        grows by 46.8 MiB from 1.5 s on
tensorsoak_live_tensors        leak     2026-12-29 14:13:19 UTC  20,928/s                          grows by 52,332 from 1.5 s on
tensorsoak_native_bytes        leak     2026-12-29 14:13:19 UTC  18.9 MiB/s  51.6 s                grows by 47.4 MiB from 1.5 s on
tensorsoak_logical_tensors     clean                                                   8.84/s      has no steady growth of 8.84/s or more

verdict: leak (native_leak)

PASSED: wrap under legacy: leak (native_leak), as expected</system-out>
    </testcase>
  </testsuite>
</testsuites>