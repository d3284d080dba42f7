apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    isDefault: true
    jsonData:
      # Must equal the scrape interval: Grafana derives $__rate_interval and the finest step from it.
      timeInterval: 1s
