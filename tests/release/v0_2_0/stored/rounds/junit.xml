<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="rounds" tests="3" failures="0" errors="0" skipped="1">
    <testcase classname="tensorsoak.wrap" name="pool" time="0.000">
      <skipped message="1 round: 1 not applicable; round 1: pool has no counter to jump">1 round: 1 not applicable; round 1: pool has no counter to jump</skipped>
      <system-out>1 round: 1 not applicable; round 1: pool has no counter to jump</system-out>
    </testcase>
    <testcase classname="tensorsoak.wrap" name="legacy" time="4.000">
      <system-out>1 round: 1 passed; round 2: leak (native_leak), as expected</system-out>
    </testcase>
    <testcase classname="tensorsoak.rounds" name="finished" time="0.000">
      <system-out>it ran to its end</system-out>
    </testcase>
  </testsuite>
</testsuites>