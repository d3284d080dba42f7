# Has the Prometheus Operator scrape the runner of deploy/kubernetes/rounds.yaml.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tensorsoak-runner
  labels: { app.kubernetes.io/name: tensorsoak }
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tensorsoak
      app.kubernetes.io/component: runner
  podMetricsEndpoints:
    - port: metrics
      interval: 5s
      relabelings:
        - { action: replace, targetLabel: job, replacement: tensorsoak-runner }
