# Add these jobs to a Prometheus that may list pods, together with dashboards/prometheus/rules.yml.
scrape_configs:
  - job_name: tensorsoak # the rules and the dashboards select this name
    scrape_interval: 1s
    kubernetes_sd_configs:
      - role: pod # ready or not, so a failed trainer is still scraped
        selectors:
          - role: pod
            label: app.kubernetes.io/name=tensorsoak,app.kubernetes.io/component in (trainer,rounds-trainer)
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: http;Running
        action: keep
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod
      # This trainer's alerts fire on purpose. Route by this label, so that they page nobody.
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
        regex: rounds-trainer
        target_label: rehearsal
        replacement: "true"

  - job_name: tensorsoak-runner
    scrape_interval: 5s
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=tensorsoak,app.kubernetes.io/component=runner
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: metrics;Running
        action: keep
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod
