# Rules for the job `tensorsoak`, explained in docs/alerts.md. They read only what a real service
# could export. A failed scrape makes every series stale, so inputs go through last_over_time().
groups:
  # One group, because each rule reads what the rules above it have just recorded.
  - name: tensorsoak
    # The leak windows are seconds long, and Prometheus would evaluate once a minute.
    interval: 1s
    rules:
      # ---- Thresholds

      - {record: "tensorsoak:threshold:wrap_warning_seconds", expr: vector(6 * 3600)}
      - {record: "tensorsoak:threshold:wrap_critical_seconds", expr: vector(30 * 60)}
      - {record: "tensorsoak:threshold:limit_seconds", expr: vector(30 * 60)}
      - {record: "tensorsoak:threshold:limit_ratio", expr: vector(0.5)}
      # Growth in one window. A signal that stays in a band twice as wide is never a leak.
      - {record: "tensorsoak:threshold:growth", labels: {signal: native_excess}, expr: vector(1000)}
      - {record: "tensorsoak:threshold:growth", labels: {signal: logical}, expr: vector(1000)}
      - {record: "tensorsoak:threshold:growth", labels: {signal: native_bytes}, expr: vector(8 * 2^20)}
      - {record: "tensorsoak:threshold:growth", labels: {signal: host_bytes}, expr: vector(16 * 2^20)}
      - {record: "tensorsoak:threshold:growth", labels: {signal: limited_bytes}, expr: vector(8 * 2^20)}

      # ---- Signals that a healthy run keeps level

      - record: tensorsoak:level
        labels: {signal: native_excess}
        expr: |
          last_over_time(tensorsoak_native_tensors{job="tensorsoak"}[1m])
          - last_over_time(tensorsoak_logical_tensors{job="tensorsoak"}[1m])
      - record: tensorsoak:level
        labels: {signal: logical}
        expr: last_over_time(tensorsoak_logical_tensors{job="tensorsoak"}[1m])
      - record: tensorsoak:level
        labels: {signal: native_bytes}
        expr: last_over_time(tensorsoak_native_bytes{job="tensorsoak"}[1m])
      - record: tensorsoak:level
        labels: {signal: host_bytes}
        expr: |
          last_over_time(process_resident_memory_bytes{job="tensorsoak"}[1m])
          - last_over_time(tensorsoak_native_bytes{job="tensorsoak"}[1m])
      - record: tensorsoak:level
        labels: {signal: limited_bytes}
        expr: |
          last_over_time(tensorsoak_native_bytes{job="tensorsoak"}[1m])
          + last_over_time(tensorsoak_host_bytes{job="tensorsoak"}[1m])

      # ---- Leaks

      # Height above the recent minimum. Unlike a slope, it is 0 as soon as memory is freed, and
      # right again at once after a reset or a restart.
      - record: tensorsoak:growth
        labels: {window: 20s}
        expr: tensorsoak:level - min_over_time(tensorsoak:level[20s])
      - record: tensorsoak:growth
        labels: {window: 40s}
        expr: tensorsoak:level - min_over_time(tensorsoak:level[40s])
      - record: tensorsoak:growth
        labels: {window: 30m}
        expr: tensorsoak:level - min_over_time(tensorsoak:level[30m])

      - record: tensorsoak:growing
        expr: tensorsoak:growth > bool on (signal) group_left () tensorsoak:threshold:growth

      # Leaked tensors take bytes, and native bytes bring allocator overhead. Only the cause counts.
      - record: tensorsoak:growing_unexplained
        expr: |
          (
            0 * tensorsoak:growing{signal=~"native_bytes|host_bytes"}
            and ignoring (signal) tensorsoak:growing{signal=~"native_excess|logical"} == 1
          ) or (
            0 * tensorsoak:growing{signal="host_bytes"}
            and ignoring (signal) tensorsoak:growing{signal="native_bytes"} == 1
          ) or tensorsoak:growing

      # A step counts as growth for one window, so a leak is growth that outlasts its window.
      # Units a second; absent while nothing leaks.
      - record: tensorsoak:leak_rate
        expr: |
          max without (window) (
            tensorsoak:growth{window="20s"} / 20
              and min_over_time(tensorsoak:growing_unexplained{window="20s"}[23s]) == 1
            or tensorsoak:growth{window="40s"} / 40
              and min_over_time(tensorsoak:growing_unexplained{window="40s"}[1m]) == 1
            or tensorsoak:growth{window="30m"} / 1800
              and min_over_time(tensorsoak:growing_unexplained{window="30m"}[1h]) == 1
          )

      - alert: TensorsoakNativeLeak
        expr: tensorsoak:leak_rate{signal="native_excess"}
        labels: {severity: critical}
        annotations:
          summary: Native tensors outgrow logical ones.
          description: "{{ $labels.instance }} gains {{ $value | humanize }} native tensors a second that the host does not know of."
          runbook: docs/runbook.md#tensorsoaknativeleak

      - alert: TensorsoakLogicalLeak
        expr: tensorsoak:leak_rate{signal="logical"}
        labels: {severity: warning}
        annotations:
          summary: Tensors are made and never disposed.
          description: "{{ $labels.instance }} gains {{ $value | humanize }} logical tensors a second."
          runbook: docs/runbook.md#tensorsoaklogicalleak

      - alert: TensorsoakNativeBytesLeak
        expr: tensorsoak:leak_rate{signal="native_bytes"}
        labels: {severity: warning}
        annotations:
          summary: Native memory grows while the tensor counts do not.
          description: "{{ $labels.instance }} gains {{ $value | humanize1024 }}B of native memory a second."
          runbook: docs/runbook.md#tensorsoaknativebytesleak

      - alert: TensorsoakHostLeak
        expr: tensorsoak:leak_rate{signal="host_bytes"}
        labels: {severity: warning}
        annotations:
          summary: Resident memory grows while the tensor counts and native memory do not.
          description: "{{ $labels.instance }} gains {{ $value | humanize1024 }}B of resident memory a second."
          runbook: docs/runbook.md#tensorsoakhostleak

      # ---- The memory limit

      - record: tensorsoak:seconds_until_limit
        expr: |
          (
            last_over_time(tensorsoak_memory_limit_bytes{job="tensorsoak"}[1m])
            - ignoring (signal) tensorsoak:level{signal="limited_bytes"}
          ) / ignoring (signal) tensorsoak:leak_rate{signal="limited_bytes"}
          and ignoring (state) last_over_time(tensorsoak_state{job="tensorsoak", state="running"}[1m]) == 1

      - alert: TensorsoakMemoryLimitNear
        expr: |
          tensorsoak:seconds_until_limit < scalar(tensorsoak:threshold:limit_seconds)
          and
          tensorsoak:level{signal="limited_bytes"}
            / ignoring (signal) last_over_time(tensorsoak_memory_limit_bytes{job="tensorsoak"}[1m])
            > scalar(tensorsoak:threshold:limit_ratio)
        labels: {severity: critical}
        annotations:
          summary: The memory limit will be reached soon.
          description: "{{ $labels.instance }} reaches its memory limit in {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#tensorsoakmemorylimitnear

      # ---- The wrap

      # Under legacy the harm starts when the counter turns negative. Under legacy and workaround
      # it starts on coming back to 0, which from a positive ID is the wrap plus half the ID space
      # (ids_until_wrap + next_id). Other policies give +Inf: were the series absent,
      # last_over_time() would keep a forecast alive after a change of policy.
      - record: tensorsoak:ids_until_harm
        expr: |
          (
            -(tensorsoak_next_id{job="tensorsoak"} < 0)
            and on (job, instance) tensorsoak_info{job="tensorsoak", policy=~"legacy|workaround"}
          ) or (
            tensorsoak_ids_until_wrap{job="tensorsoak"}
            and on (job, instance) tensorsoak_info{job="tensorsoak", policy="legacy"}
          ) or (
            2 * tensorsoak_ids_until_wrap{job="tensorsoak"} + tensorsoak_next_id{job="tensorsoak"}
            and on (job, instance) tensorsoak_info{job="tensorsoak", policy="workaround"}
          ) or max without (policy, version) (tensorsoak_info{job="tensorsoak"}) * Inf

      # The pace while training. rate() would read low for a minute after a start or a pause.
      - record: tensorsoak:handles_per_second
        expr: irate(tensorsoak_handles_allocated_total{job="tensorsoak"}[1m]) > 0

      - record: tensorsoak:seconds_until_harm
        expr: |
          last_over_time(tensorsoak:ids_until_harm[1m]) / avg_over_time(tensorsoak:handles_per_second[1m])
          unless ignoring (state) last_over_time(tensorsoak_state{job="tensorsoak", state="failed"}[1m]) == 1

      - alert: TensorsoakWrapApproaching
        expr: tensorsoak:seconds_until_harm < scalar(tensorsoak:threshold:wrap_warning_seconds)
        labels: {severity: warning}
        annotations:
          summary: The ID counter is hours from a wrap that this policy does not survive.
          description: "The ID counter of {{ $labels.instance }} wraps in {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#tensorsoakwrapapproaching

      - alert: TensorsoakWrapImminent
        expr: tensorsoak:seconds_until_harm < scalar(tensorsoak:threshold:wrap_critical_seconds)
        labels: {severity: critical}
        annotations:
          summary: The ID counter is minutes from a wrap that this policy does not survive.
          description: "The ID counter of {{ $labels.instance }} wraps in {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#tensorsoakwrapimminent

      # ---- Lifetimes

      - alert: TensorsoakOrphanedTensors
        expr: |
          last_over_time(tensorsoak_live_tensors{job="tensorsoak"}[1m])
          - last_over_time(tensorsoak_native_tensors{job="tensorsoak"}[1m]) > 0
        labels: {severity: critical}
        annotations:
          summary: An ID was handed out while in use, so results may be wrong.
          description: "{{ $labels.instance }} has {{ $value | humanize }} live tensors outside its handle table."
          runbook: docs/runbook.md#tensorsoakorphanedtensors

      # increase() misses an error that came before the first scrape, so in a young process any counts.
      - alert: TensorsoakLifetimeErrors
        expr: |
          increase(tensorsoak_errors_total{job="tensorsoak", kind!~"out_of_memory|ids_exhausted|internal"}[1m]) > 0
          or
          last_over_time(tensorsoak_errors_total{job="tensorsoak", kind!~"out_of_memory|ids_exhausted|internal"}[1m]) > 0
            and ignoring (kind) time() - last_over_time(process_start_time_seconds{job="tensorsoak"}[1m]) < 60
        labels: {severity: critical}
        annotations:
          summary: A tensor was missing, mistaken for another, or damaged.
          description: "{{ $labels.instance }} had a {{ $labels.kind }} error in the last minute."
          runbook: docs/runbook.md#tensorsoaklifetimeerrors

      # ---- Progress

      # Running at both of the last two scrapes, with no step between them.
      - alert: TensorsoakTrainingStalled
        expr: |
          irate(tensorsoak_steps_total{job="tensorsoak"}[1m]) == 0
          and ignoring (state) last_over_time(tensorsoak_state{job="tensorsoak", state="running"}[1m]) == 1
          and ignoring (state) idelta(tensorsoak_state{job="tensorsoak", state="running"}[1m]) == 0
        for: 20s
        labels: {severity: critical}
        annotations:
          summary: The trainer says that it runs, and makes no steps.
          description: "{{ $labels.instance }} is neither paused nor failed, and has stopped making steps."
          runbook: docs/runbook.md#tensorsoaktrainingstalled

      - alert: TensorsoakTrainingFailed
        expr: last_over_time(tensorsoak_state{job="tensorsoak", state="failed"}[1m]) == 1
        labels: {severity: critical}
        annotations:
          summary: The run has ended in an error.
          description: "The run on {{ $labels.instance }} has failed; GET /v1/status gives the cause."
          runbook: docs/runbook.md#tensorsoaktrainingfailed

      - alert: TensorsoakTargetDown
        expr: up{job="tensorsoak"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The service cannot be scraped.
          description: "Every scrape of {{ $labels.instance }} fails."
          runbook: docs/runbook.md#tensorsoaktargetdown

      # One restart is enough: a process that is killed once a day never looks like a crash loop.
      - alert: TensorsoakRestarting
        expr: changes(process_start_time_seconds{job="tensorsoak"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The process has restarted, and lost its run.
          description: "Restarts of {{ $labels.instance }} in the last 5 minutes: {{ $value }}."
          runbook: docs/runbook.md#tensorsoakrestarting
