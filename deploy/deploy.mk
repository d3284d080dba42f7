# Containers: see docs/deployment.md.
COMPOSE ?= docker compose
STACK = $(COMPOSE) --file deploy/compose.yaml
RANDOM_HEX = $$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')

.PHONY: up down drill check-image

up: deploy/.env
	$(STACK) up --build --detach --wait
	@echo "legacy      http://127.0.0.1:8731"
	@echo "fixed       http://127.0.0.1:8732"
	@echo "Prometheus  http://127.0.0.1:9090"
	@echo "Grafana     http://127.0.0.1:3000"
	@echo "The token is in deploy/.env."

down: deploy/.env
	$(STACK) down

# As the caller, so that the reports are theirs. Compose reads SCENARIO and TARGET.
drill: deploy/.env
	@mkdir -p build/reports
	$(STACK) run --build --rm --user "$$(id -u):$$(id -g)" soak

check-image:
	deploy/check-image.sh

deploy/.env:
	@umask 077; printf 'TENSORSOAK_TOKEN=%s\nGRAFANA_PASSWORD=%s\n' $(RANDOM_HEX) $(RANDOM_HEX) >$@
