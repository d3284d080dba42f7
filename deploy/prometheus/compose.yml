global:
  scrape_interval: 1s
  evaluation_interval: 1s

rule_files: [rules.yml]

scrape_configs:
  - job_name: tensorsoak
    static_configs:
      - targets: ["legacy:8731", "fixed:8731"]
      # This trainer's alerts fire on purpose.
      - targets: ["rounds:8731"]
        labels: { rehearsal: "true" }

  - job_name: tensorsoak-runner
    static_configs:
      - targets: ["runner:8731"]
