# Containers: see docs/deployment.md.
COMPOSE ?= docker compose
STACK = $(COMPOSE) --file deploy/compose.yaml
RANDOM_HEX = $$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')

KUBERNETES := .tools/kubernetes

.PHONY: up down drill check-image test-compose test-kubernetes

up: deploy/.env
	$(STACK) up --build --detach --wait
	@echo "legacy      http://127.0.0.1:8731"
	@echo "fixed       http://127.0.0.1:8732"
	@echo "rounds      http://127.0.0.1:8733"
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

test-compose: setup
	TENSORSOAK_TEST_REQUIRE_ALL=1 $(BIN)/pytest tests/deploy/running/test_compose_commands.py $(ARGS)

test-kubernetes: setup $(KUBERNETES)/bin/kube-apiserver
	PATH="$(abspath $(KUBERNETES))/bin:$$PATH" TENSORSOAK_TEST_REQUIRE_ALL=1 \
		$(BIN)/pytest tests/deploy/running/test_control_plane.py $(ARGS)

# Debian's Prometheus cannot discover pods. uv comes first, because it wants .tools to itself.
$(KUBERNETES)/bin/kube-apiserver: | $(UV)
	micromamba create --yes --quiet --prefix $(abspath $(KUBERNETES)) -c conda-forge \
		'kubernetes-server>=1.33' kubernetes-client etcd prometheus

deploy/.env:
	@umask 077; printf 'TENSORSOAK_TOKEN=%s\nGRAFANA_PASSWORD=%s\n' $(RANDOM_HEX) $(RANDOM_HEX) >$@
