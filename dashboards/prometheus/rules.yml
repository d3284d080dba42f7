# Written by `tensorsoak dashboards`. Its --job and --scrape-interval must be yours.
groups:
- name: tensorsoak
  interval: 1s
  rules:
  - record: tensorsoak:level
    labels:
      signal: native_excess
    expr: |-
      last_over_time(tensorsoak_native_tensors{job="tensorsoak"}[1m])
      - last_over_time(tensorsoak_logical_tensors{job="tensorsoak"}[1m])
  - record: tensorsoak:level
    labels:
      signal: logical
    expr: 'last_over_time(tensorsoak_logical_tensors{job="tensorsoak"}[1m])'
  - record: tensorsoak:level
    labels:
      signal: native_bytes
    expr: 'last_over_time(tensorsoak_native_bytes{job="tensorsoak"}[1m])'
  - record: tensorsoak:level
    labels:
      signal: host_bytes
    expr: |-
      last_over_time(process_resident_memory_bytes{job="tensorsoak"}[1m])
      - last_over_time(tensorsoak_native_bytes{job="tensorsoak"}[1m])
      or last_over_time(process_resident_memory_bytes{job="tensorsoak"}[1m])
  - record: tensorsoak:level
    labels:
      signal: limited_bytes
    expr: |-
      last_over_time(tensorsoak_native_bytes{job="tensorsoak"}[1m])
      + last_over_time(tensorsoak_host_bytes{job="tensorsoak"}[1m])
  - alert: TensorsoakNativeLeak
    expr: |-
      (
        tensorsoak:level{signal="native_excess"}
          - min_over_time(tensorsoak:level{signal="native_excess"}[16s500ms]) > 1000
        or count_over_time(
          (deriv(tensorsoak:level{signal="native_excess"}[30m]) > 0.5556)[1h4m:4m]
        ) >= 16
      ) and ignoring (signal) (
        tensorsoak:level{signal="native_excess"} > 1000
        or last_over_time(tensorsoak_next_id{job="tensorsoak"}[1m]) < 0
          unless on (job, instance) last_over_time(tensorsoak_info{job="tensorsoak", policy!="legacy"}[1m])
      )
    for: 21s
    keep_firing_for: 6m
    labels:
      severity: critical
    annotations:
      summary: 'Native tensors outgrow logical ones.'
      description: '{{ $query := "quantile_over_time(0.5, deriv(tensorsoak:level{job=%[1]q, instance=%[2]q, signal=\"native_excess\"}[30m])[1h4m:4m])" }}{{ if gt $value 1000.0 }}{{ $query = "max_over_time((deriv(tensorsoak_native_tensors{job=%[1]q, instance=%[2]q}[16s500ms]) - deriv(tensorsoak_logical_tensors{job=%[1]q, instance=%[2]q}[16s500ms]))[32s500ms:1s]) or on () vector(%[3]f / 16)" }}{{ end }}{{ $rate := printf $query $labels.job $labels.instance $value | query | first | value }}{{ $labels.instance }} gains {{ $rate | humanize }} native tensors a second that the host does not know of.'
      runbook: 'runbook.md#tensorsoaknativeleak'
  - alert: TensorsoakLogicalLeak
    expr: |-
      tensorsoak:level{signal="logical"}
        - min_over_time(tensorsoak:level{signal="logical"}[16s500ms]) > 1000
      or count_over_time(
        (deriv(tensorsoak:level{signal="logical"}[30m]) > 0.5556)[1h4m:4m]
      ) >= 16
    for: 21s
    keep_firing_for: 6m
    labels:
      severity: warning
    annotations:
      summary: 'Tensors are made and never disposed.'
      description: '{{ $query := "quantile_over_time(0.5, deriv(tensorsoak:level{job=%[1]q, instance=%[2]q, signal=\"logical\"}[30m])[1h4m:4m])" }}{{ if gt $value 1000.0 }}{{ $query = "max_over_time((deriv(tensorsoak_logical_tensors{job=%[1]q, instance=%[2]q}[16s500ms]))[32s500ms:1s]) or on () vector(%[3]f / 16)" }}{{ end }}{{ $rate := printf $query $labels.job $labels.instance $value | query | first | value }}{{ $labels.instance }} gains {{ $rate | humanize }} logical tensors a second.'
      runbook: 'runbook.md#tensorsoaklogicalleak'
  - alert: TensorsoakNativeBytesLeak
    expr: |-
      tensorsoak:level{signal="native_bytes"}
        - min_over_time(tensorsoak:level{signal="native_bytes"}[16s500ms]) > 8388608
        unless ignoring (signal) delta(tensorsoak:level{signal=~"native_excess|logical"}[16s500ms]) > 1000
      or count_over_time(
        (deriv(tensorsoak:level{signal="native_bytes"}[30m]) > 4660)[1h4m:4m]
      ) >= 16
        unless ignoring (signal) deriv(tensorsoak:level{signal=~"native_excess|logical"}[30m] offset 10m) > 0.5556
    for: 21s
    keep_firing_for: 6m
    labels:
      severity: warning
    annotations:
      summary: 'Native memory grows while the tensor counts do not.'
      description: '{{ $query := "quantile_over_time(0.5, deriv(tensorsoak:level{job=%[1]q, instance=%[2]q, signal=\"native_bytes\"}[30m])[1h4m:4m])" }}{{ if gt $value 8388608.0 }}{{ $query = "max_over_time((deriv(tensorsoak_native_bytes{job=%[1]q, instance=%[2]q}[16s500ms]))[32s500ms:1s]) or on () vector(%[3]f / 16)" }}{{ end }}{{ $rate := printf $query $labels.job $labels.instance $value | query | first | value }}{{ $labels.instance }} gains {{ $rate | humanize1024 }}B of native memory a second.'
      runbook: 'runbook.md#tensorsoaknativebytesleak'
  - alert: TensorsoakHostLeak
    expr: |-
      tensorsoak:level{signal="host_bytes"}
        - min_over_time(tensorsoak:level{signal="host_bytes"}[16s500ms]) > 16777216
        unless ignoring (signal) delta(tensorsoak:level{signal=~"native_excess|logical"}[16s500ms]) > 1000
        unless ignoring (signal) delta(tensorsoak:level{signal="native_bytes"}[16s500ms]) > 8388608
      or count_over_time(
        (deriv(tensorsoak:level{signal="host_bytes"}[30m]) > 9321)[1h4m:4m]
      ) >= 16
        unless ignoring (signal) deriv(tensorsoak:level{signal=~"native_excess|logical"}[30m] offset 10m) > 0.5556
        unless ignoring (signal) deriv(tensorsoak:level{signal="native_bytes"}[30m] offset 10m) > 4660
    for: 21s
    keep_firing_for: 6m
    labels:
      severity: warning
    annotations:
      summary: 'Resident memory grows while the tensor counts and native memory do not.'
      description: '{{ $query := "quantile_over_time(0.5, deriv(tensorsoak:level{job=%[1]q, instance=%[2]q, signal=\"host_bytes\"}[30m])[1h4m:4m])" }}{{ if gt $value 16777216.0 }}{{ $query = "max_over_time((deriv(process_resident_memory_bytes{job=%[1]q, instance=%[2]q}[16s500ms]) - deriv(tensorsoak_native_bytes{job=%[1]q, instance=%[2]q}[16s500ms]) or deriv(process_resident_memory_bytes{job=%[1]q, instance=%[2]q}[16s500ms]))[32s500ms:1s]) or on () vector(%[3]f / 16)" }}{{ end }}{{ $rate := printf $query $labels.job $labels.instance $value | query | first | value }}{{ $labels.instance }} gains {{ $rate | humanize1024 }}B of resident memory a second.'
      runbook: 'runbook.md#tensorsoakhostleak'
  - alert: TensorsoakMemoryLimitNear
    expr: |-
      clamp_min(last_over_time(tensorsoak_memory_limit_bytes{job="tensorsoak"}[1m]) - ignoring (signal) (
        tensorsoak:level{signal="limited_bytes"} > ignoring (signal) 0.5 * last_over_time(tensorsoak_memory_limit_bytes{job="tensorsoak"}[1m])
      ), 0) / ignoring (signal) (
        (tensorsoak:level{signal="limited_bytes"} - (
          min_over_time(tensorsoak:level{signal="limited_bytes"}[16s500ms])
          > 8388608 + min_over_time(tensorsoak:level{signal="limited_bytes"}[32s500ms])
        ) > 8388608) / 16
        or (tensorsoak:level{signal="limited_bytes"} - (
          tensorsoak:level{signal="limited_bytes"} offset 15m
          > 8388608 + tensorsoak:level{signal="limited_bytes"} offset 30m
        ) > 8388608) / 900
      ) < 1800
      unless ignoring (state) last_over_time(tensorsoak_state{job="tensorsoak", state="running"}[1m]) == 0
    for: 1s
    keep_firing_for: 6m
    labels:
      severity: critical
    annotations:
      summary: 'The memory limit will be reached soon.'
      description: 'When last seen growing, {{ $labels.instance }} was {{ $value | humanizeDuration }} from its memory limit.'
      runbook: 'runbook.md#tensorsoakmemorylimitnear'
  - record: tensorsoak:ids_until_harm
    expr: |-
      Inf * max without (policy, version) (tensorsoak_info{job="tensorsoak", policy!="legacy", policy!="workaround"})
      or -(tensorsoak_next_id{job="tensorsoak"} < 0)
      or 2 * tensorsoak_ids_until_wrap{job="tensorsoak"} + tensorsoak_next_id{job="tensorsoak"}
        and on (job, instance) tensorsoak_info{job="tensorsoak", policy="workaround"}
      or tensorsoak_ids_until_wrap{job="tensorsoak"}
  - record: tensorsoak:handles_per_second
    expr: 'irate(tensorsoak_handles_allocated_total{job="tensorsoak"}[1m]) > 0'
  - alert: TensorsoakWrapApproaching
    expr: |-
      last_over_time(tensorsoak:ids_until_harm[1m])
      / avg_over_time(tensorsoak:handles_per_second[1m]) < 21600
      unless ignoring (state) last_over_time(tensorsoak_state{job="tensorsoak", state="failed"}[1m]) == 1
    labels:
      severity: warning
    annotations:
      summary: 'A counter is hours from a harmful wrap.'
      description: 'The {{ or $labels.counter "ID" }} counter of {{ $labels.instance }} wraps in {{ $value | humanizeDuration }}.'
      runbook: 'runbook.md#tensorsoakwrapapproaching'
  - alert: TensorsoakWrapImminent
    expr: |-
      last_over_time(tensorsoak:ids_until_harm[1m])
      / avg_over_time(tensorsoak:handles_per_second[1m]) < 1800
      unless ignoring (state) last_over_time(tensorsoak_state{job="tensorsoak", state="failed"}[1m]) == 1
    labels:
      severity: critical
    annotations:
      summary: 'A counter is minutes from a harmful wrap.'
      description: 'The {{ or $labels.counter "ID" }} counter of {{ $labels.instance }} wraps in {{ $value | humanizeDuration }}.'
      runbook: 'runbook.md#tensorsoakwrapimminent'
- name: tensorsoak-health
  interval: 1s
  rules:
  - alert: TensorsoakOrphanedTensors
    expr: |-
      last_over_time(tensorsoak_live_tensors{job="tensorsoak"}[1m])
      - last_over_time(tensorsoak_native_tensors{job="tensorsoak"}[1m]) > 0
    labels:
      severity: critical
    annotations:
      summary: 'An ID was handed out while in use, so results may be wrong.'
      description: '{{ $labels.instance }} has {{ $value | humanize }} live tensors outside its handle table.'
      runbook: 'runbook.md#tensorsoakorphanedtensors'
  - alert: TensorsoakLifetimeErrors
    expr: |-
      increase(tensorsoak_errors_total{job="tensorsoak", kind!~"out_of_memory|ids_exhausted|internal"}[1m]) > 0
      or last_over_time(tensorsoak_errors_total{job="tensorsoak", kind!~"out_of_memory|ids_exhausted|internal"}[1m]) > 0
        and ignoring (kind) time() - last_over_time(process_start_time_seconds{job="tensorsoak"}[1m]) < 60
    labels:
      severity: critical
    annotations:
      summary: 'A tensor was missing, mistaken for another, or damaged.'
      description: '{{ $labels.instance }} had a {{ $labels.kind }} error in the last 1m.'
      runbook: 'runbook.md#tensorsoaklifetimeerrors'
  - alert: TensorsoakTrainingStalled
    expr: |-
      irate(tensorsoak_steps_total{job="tensorsoak"}[1m]) == 0
      and ignoring (state) last_over_time(tensorsoak_state{job="tensorsoak", state="running"}[1m]) == 1
      and ignoring (state) idelta(tensorsoak_state{job="tensorsoak", state="running"}[1m]) == 0
    for: 20s
    labels:
      severity: critical
    annotations:
      summary: 'The trainer says that it runs, and makes no steps.'
      description: '{{ $labels.instance }} is neither paused nor failed, and has stopped making steps.'
      runbook: 'runbook.md#tensorsoaktrainingstalled'
  - alert: TensorsoakTrainingFailed
    expr: 'last_over_time(tensorsoak_state{job="tensorsoak", state="failed"}[1m]) == 1'
    labels:
      severity: critical
    annotations:
      summary: 'The run has ended in an error.'
      description: 'The run on {{ $labels.instance }} has failed; GET /v1/status gives the cause.'
      runbook: 'runbook.md#tensorsoaktrainingfailed'
  - alert: TensorsoakRestarting
    expr: 'changes(process_start_time_seconds{job="tensorsoak"}[5m]) > 0'
    labels:
      severity: warning
    annotations:
      summary: 'The process has restarted, and lost its run.'
      description: 'Restarts of {{ $labels.instance }} in the last 5m: {{ $value }}.'
      runbook: 'runbook.md#tensorsoakrestarting'
  - alert: TensorsoakTargetDown
    expr: 'up{job="tensorsoak"} == 0'
    for: 30s
    labels:
      severity: critical
    annotations:
      summary: 'The service cannot be scraped.'
      description: 'Every scrape of {{ $labels.instance }} fails.'
      runbook: 'runbook.md#tensorsoaktargetdown'
  - alert: TensorsoakScrapesTooSparse
    expr: '(sum_over_time(up{job="tensorsoak"}[47s500ms]) > 0 or up{job="tensorsoak"} == 1) < 4'
    for: '1m36s'
    labels:
      severity: warning
    annotations:
      summary: 'Samples are too far apart for these rules, which may miss a leak or a wrap.'
      description: 'The rules expect a sample of {{ $labels.instance }} every 1s. Write them again with `tensorsoak dashboards --scrape-interval`, or mend the scrapes that fail.'
      runbook: 'runbook.md#tensorsoakscrapestoosparse'
- name: tensorsoak-runner
  interval: 5s
  rules:
  - record: tensorsoak:runner_seen_timestamp_seconds
    expr: 'timestamp(tensorsoak_next_round_due_timestamp_seconds)'
  - alert: TensorsoakRoundUnexpected
    expr: |-
      group without (ended) (
        count_values without () ("ended", last_over_time(tensorsoak_last_round_end_timestamp_seconds{outcome=~"failed|inconclusive"}[1h]) > 0)
        unless on (job, ended) count_values by (job) ("ended", last_over_time(tensorsoak_last_round_end_timestamp_seconds{outcome=~"failed|inconclusive"}[12h] offset 1h))
      )
      or last_over_time(tensorsoak_last_round_end_timestamp_seconds{outcome="inconclusive"}[3m]) > 0
        and ignoring (outcome) last_over_time(tensorsoak_last_round_end_timestamp_seconds{outcome="passed"}[3m]) == 0
    labels:
      severity: warning
    annotations:
      summary: 'A round of the soak did not end as expected.'
      description: 'The runner {{ $labels.instance }} has had a round with the outcome {{ $labels.outcome }}.'
      runbook: 'runbook.md#tensorsoakroundunexpected'
  - alert: TensorsoakRunnerQuiet
    expr: |-
      last_over_time(tensorsoak:runner_seen_timestamp_seconds[3m]) > last_over_time(tensorsoak_next_round_due_timestamp_seconds[3m])
      or last_over_time(tensorsoak:runner_seen_timestamp_seconds[12h]) < time() - 180
        < last_over_time(tensorsoak_rounds_stop_timestamp_seconds[12h]) - 300
        >= on (job) group_left () max by (job) (min_over_time(tensorsoak:runner_seen_timestamp_seconds[12h]))
    for: 2m
    labels:
      severity: warning
    annotations:
      summary: 'The soak''s runner hangs or has died, so nothing is being tested.'
      description: 'The runner {{ $labels.instance }} is overdue with a round, or has gone before its time ran out.'
      runbook: 'runbook.md#tensorsoakrunnerquiet'
