# Twenty usual alerts on memory and restarts, for benchmarks/backtest.py.
groups:
  - name: container-memory
    rules:
      - alert: MemoryNearLimit
        expr: |
          max by (namespace, pod, container) (container_memory_working_set_bytes{container!=""})
          / on (namespace, pod, container) kube_pod_container_resource_limits{resource="memory"} > 0.9
        for: 5m
      - alert: MemoryHigh
        expr: |
          100 * sum by (pod) (container_memory_working_set_bytes{container!=""})
          / sum by (pod) (kube_pod_container_resource_limits{resource="memory"}) > 80
        for: 2m
      - alert: MemoryNearSpecLimit
        expr: container_memory_working_set_bytes{container!=""} / (container_spec_memory_limit_bytes > 0) > 0.85
        for: 10m
      - alert: MemoryRunningOut
        expr: |
          predict_linear(container_memory_working_set_bytes{container!=""}[10m], 1800)
          > on (namespace, pod, container) group_left kube_pod_container_resource_limits{resource="memory"}
        for: 2m
      - alert: MemoryGrowing
        expr: deriv(container_memory_working_set_bytes{container!=""}[1h]) > 1e6
        for: 15m
      - alert: MemoryJumped
        expr: delta(container_memory_working_set_bytes{container!=""}[5m]) > 1e9
      - alert: MemoryOverOneGibibyte
        expr: container_memory_working_set_bytes{container!=""} > 1024^3
        for: 1m
      - alert: MemoryAboveUsual
        expr: |
          container_memory_working_set_bytes{container!=""}
          > 1.5 * avg_over_time(container_memory_working_set_bytes{container!=""}[1h])
        for: 5m
      - alert: ResidentSetLarge
        expr: max by (pod) (container_memory_rss{container!=""}) > 7e9
        for: 3m
      - alert: UsageLarge
        expr: max by (pod) (container_memory_usage_bytes{container!=""}) > 9e9
  - name: process
    rules:
      - alert: ProcessMemoryLarge
        expr: process_resident_memory_bytes > 6e9
        for: 5m
      - alert: ProcessMemoryGrowing
        expr: predict_linear(process_resident_memory_bytes[30m], 3600) > 8 * 1024^3
        for: 5m
      - alert: ProcessRestarted
        expr: changes(process_start_time_seconds[15m]) > 0
      - alert: TargetDown
        expr: up == 0
        for: 2m
  - name: restarts
    rules:
      - alert: OomKilled
        expr: |
          increase(kube_pod_container_status_restarts_total[10m]) > 0
          and ignoring (reason) kube_pod_container_status_last_terminated_reason{reason="OOMKilled"} == 1
      - alert: RestartsOften
        expr: increase(kube_pod_container_status_restarts_total[1h]) > 3
      - alert: CrashLooping
        expr: max_over_time(kube_pod_container_status_waiting_reason{reason="CrashLoopBackOff"}[5m]) >= 1
        for: 15m
      - alert: PodNotReady
        expr: kube_pod_status_ready{condition="false"} == 1
        for: 5m
  - name: node
    rules:
      - alert: NodeMemoryLow
        expr: node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes < 0.1
        for: 2m
      - alert: NodeOomKill
        expr: increase(node_vmstat_oom_kill[5m]) > 0
