# Add this job to a Prometheus that may list pods, together with dashboards/prometheus/rules.yml.
scrape_configs:
  - job_name: tensorsoak # the rules and the dashboards select this name
    scrape_interval: 1s
    kubernetes_sd_configs:
      - role: pod # ready or not, so a failed trainer is still scraped
        selectors:
          - role: pod
            label: app.kubernetes.io/name=tensorsoak,app.kubernetes.io/component=trainer
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: http;Running
        action: keep
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod
