<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="rounds" tests="3" failures="0" errors="2" skipped="0">
    <testcase classname="tensorsoak.wrap" name="legacy" time="4.000">
      <system-out>1 round: 1 passed; round 1: leak (native_leak), as expected</system-out>
    </testcase>
    <testcase classname="tensorsoak.calm" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.rounds" name="finished" time="0.000">
      <error message="not finished after 6 s: it is still running, or was cut short by a kill">not finished after 6 s: it is still running, or was cut short by a kill</error>
      <system-out>not finished after 6 s: it is still running, or was cut short by a kill</system-out>
    </testcase>
  </testsuite>
</testsuites>