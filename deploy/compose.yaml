# The bug and its fix side by side, monitored. Start it with `make up`; see docs/deployment.md.
name: tensorsoak

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-token: &token
  TENSORSOAK_TOKEN: ${TENSORSOAK_TOKEN:?make up writes one to deploy/.env}

x-trainer: &trainer
  <<: *confined
  build: ..
  environment: *token
  read_only: true
  restart: unless-stopped
  # Above --memory-limit, so that the run fails in order before the kernel kills it.
  mem_limit: 1280m

services:
  legacy:
    <<: *trainer
    command: [serve, --policy, legacy, --memory-limit, 1GiB]
    ports: ["127.0.0.1:8731:8731"]

  fixed:
    <<: *trainer
    command: [serve, --policy, fixed, --memory-limit, 1GiB]
    ports: ["127.0.0.1:8732:8731"]

  # The runner's own trainer. A command from anybody else makes a round inconclusive.
  rounds:
    <<: *trainer
    command: [serve, --policy, legacy, --memory-limit, 1GiB]
    ports: ["127.0.0.1:8733:8731"]

  runner:
    <<: *confined
    build: ..
    command:
      - soak
      - rollover
      - healthy
      - model_reload
      - hot-patch
      - dropped_tensors
      - stall
      - collision
      - --duration=60s # long enough for the alerts to fire
      - --repeat-for=520w # a runner that ended would only be restarted
      - --url=http://rounds:8731
      - --metrics-port=8731 # where the image's health check asks
      - --resume
      - --out=/reports/rounds
    environment: *token
    volumes: ["rounds:/reports"]
    tmpfs: [/tmp]
    read_only: true
    depends_on:
      rounds: { condition: service_healthy }
    restart: unless-stopped
    stop_grace_period: 30s
    mem_limit: 512m

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.13.5
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=3d
    volumes:
      - ./prometheus/compose.yml:/etc/prometheus/prometheus.yml:ro
      - ../dashboards/prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped
    mem_limit: 512m

  grafana:
    <<: *confined
    image: grafana/grafana:13.3.1
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?make up writes one to deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/fleet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ../dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../dashboards/grafana:/var/lib/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    restart: unless-stopped
    mem_limit: 1g

  # Runs only when asked for, by `make drill`, because it resets its target.
  soak:
    <<: *confined
    profiles: [soak]
    build: ..
    command:
      - soak
      - ${SCENARIO:-rollover}
      - --url
      - http://${TARGET:-legacy}:8731
      - --prometheus
      - http://prometheus:9090
      - --out
      - /reports/${SCENARIO:-rollover}-${TARGET:-legacy}
      - --overwrite
    environment: *token
    volumes: ["../build/reports:/reports"]
    tmpfs: [/tmp]
    read_only: true
    healthcheck: { disable: true }
    depends_on:
      legacy: { condition: service_healthy }
      fixed: { condition: service_healthy }
      prometheus: { condition: service_started }
    mem_limit: 512m

volumes:
  prometheus:
  rounds:
