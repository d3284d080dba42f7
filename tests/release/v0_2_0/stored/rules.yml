groups:
  - name: ours
    rules:
      - alert: NativeGrows
        expr: tensorsoak_native_tensors{job="trainer", namespace="ml"} > 10000
        labels: {severity: page}
      - alert: Restarted
        expr: changes(process_start_time_seconds[10m]) > 0
      - alert: Never
        expr: container_memory_working_set_bytes > 2 * container_spec_memory_limit_bytes
      - alert: Always
        expr: up == 1
      - alert: Unknown
        expr: no_such_series > 0
