<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="rounds" tests="14" failures="0" errors="14" skipped="0">
    <testcase classname="tensorsoak.healthy" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.cliff" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.collision" name="workaround" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.dropped_tensors" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.forecast" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.function_cache" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.hot-patch" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.model_reload" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.natural-rollover" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.ownerless_handles" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.rollover" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.stall" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.string_overrun" name="legacy" time="0.000">
      <error message="not run">not run</error>
      <system-out>not run</system-out>
    </testcase>
    <testcase classname="tensorsoak.rounds" name="finished" time="0.000">
      <error message="not finished after 0 s of 3 d: it is still running, or was cut short by a kill">not finished after 0 s of 3 d: it is still running, or was cut short by a kill</error>
      <system-out>not finished after 0 s of 3 d: it is still running, or was cut short by a kill</system-out>
    </testcase>
  </testsuite>
</testsuites>