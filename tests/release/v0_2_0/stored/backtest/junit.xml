<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="rollover" tests="6" failures="0" skipped="4">
    <testcase classname="tensorsoak.backtest.rollover" name="an alert catches it">
      <system-out>rollover under legacy, scraped every 60 s: 1 h 20 min projected from 278 ms measured
The fault comes at 17 min 54 s (wrap), and the crash 112.5 s later, at the limit of 200 GiB.

caught   NativeGrows  29 s before the crash; caught at 7 of 8 timings
late     Restarted    91 s after the crash
silent   Never
noisy    Always       fires in the control too, from 77.3 s
no_data  Unknown      nothing matches no_such_series

1 of 5 alerts caught it, but not wherever the scrapes fall.
note: the process crashes again every 19 min 56 s, so a late alert may be about a later crash</system-out>
    </testcase>
    <testcase classname="tensorsoak.backtest.rollover" name="NativeGrows">
      <system-out>caught: 29 s before the crash; caught at 7 of 8 timings</system-out>
    </testcase>
    <testcase classname="tensorsoak.backtest.rollover" name="Restarted">
      <skipped message="late: 91 s after the crash" />
    </testcase>
    <testcase classname="tensorsoak.backtest.rollover" name="Never">
      <skipped message="silent" />
    </testcase>
    <testcase classname="tensorsoak.backtest.rollover" name="Always">
      <skipped message="noisy: fires in the control too, from 77.3 s" />
    </testcase>
    <testcase classname="tensorsoak.backtest.rollover" name="Unknown">
      <skipped message="no_data: nothing matches no_such_series" />
    </testcase>
  </testsuite>
</testsuites>