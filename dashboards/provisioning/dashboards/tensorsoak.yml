apiVersion: 1
providers:
  - name: tensorsoak
    folder: tensorsoak
    type: file
    options:
      path: /var/lib/grafana/dashboards
