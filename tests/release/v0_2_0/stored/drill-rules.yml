groups:
  - name: ours
    rules:
      - alert: Jumped
        expr: tensorsoak_next_id >= 1e9
      - alert: Watchdog
        expr: vector(1)
