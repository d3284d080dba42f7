# Needs only Python 3.11+, a C compiler and make. If uv is missing, it is fetched into .tools.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
BIN := .venv/bin
LOWEST := build/lowest
# Enough to use every dependency: each command and route, and the judge's and loadgen's own tests.
LOWEST_TESTS := $(addprefix tests/,release api runtime judge loadgen cli/test_process.py)

C_SOURCES := $(wildcard native/*.c native/*/*.c)
C_HEADERS := $(wildcard native/*.h native/*/*.h)
C_FORMATTED := $(C_SOURCES) $(C_HEADERS) $(wildcard tests/native/*.[ch] benchmarks/*.cc benchmarks/*/*/*.c)
C_TESTS := $(patsubst tests/native/%.c,build/native/%,$(wildcard tests/native/test_*.c))
SANITIZED := -std=c11 -g -O1 -Wall -Wextra -Werror -Inative \
	-fsanitize=address,undefined -fno-sanitize-recover=all
FAILING_MALLOC := tests/native/failing_malloc.c -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc
# Tests in one xdist_group share their fixtures. tests/conftest.py sets the order.
SHARING := --dist loadgroup --no-loadscope-reorder

FUZZ_SECONDS ?= 20

# The tests start hundreds of processes, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE
# Each would also start NumPy's BLAS threads, which spin while the other tests wait for a core.
test test-slow test-lowest ci-waiting ci-computing: export OPENBLAS_NUM_THREADS := 1

.PHONY: run test test-slow test-lowest test-install test-native fuzz lint format setup clean
.PHONY: ci-waiting ci-computing

run: | $(UV)
	@$(UV) sync --frozen --quiet --no-dev --inexact
	@exec $(BIN)/tensorsoak serve $(ARGS)

test: setup
	$(BIN)/pytest -n 4 $(ARGS)

# Many of these wait, so more run at once than there are cores.
test-slow: setup
	$(BIN)/pytest -m slow -n 4 $(SHARING) $(ARGS)

test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -n 4 $(LOWEST_TESTS) $(ARGS)

# The three targets above, split in two for CI to run side by side.
ci-waiting: setup
	$(BIN)/pytest -m waits -n 6 $(SHARING)

# These give way to the waiting tests, which run in real time.
ci-computing: setup $(LOWEST)/installed
	nice $(BIN)/pytest -m 'slow and not waits' -n 3 $(SHARING)
	nice $(MAKE) test
	nice $(MAKE) test-lowest

# The product's own dependencies at their lower bounds, and the test tools at any version that fits.
$(LOWEST)/installed: pyproject.toml $(C_SOURCES) $(C_HEADERS) | $(UV)
	$(UV) venv --quiet --clear $(LOWEST)
	$(UV) pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps \
		pyproject.toml > $(LOWEST)/bounds.txt
	$(UV) pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/bounds.txt \
		--no-compile-bytecode --group test -e .
	touch $@

test-install: | $(UV)
	tests/check_install.sh

test-native: $(C_TESTS)
	@set -e; for test in $^; do $$test; done

fuzz: build/native/fuzz_store
	@mkdir -p build/fuzz-corpus
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=800 -len_control=0 -timeout=20 -verbosity=0 \
		-print_funcs=0 -print_final_stats=1 -artifact_prefix=build/ build/fuzz-corpus

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/clang-format --dry-run --Werror $(C_FORMATTED)

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(C_FORMATTED)

setup: | $(UV)
	@$(UV) sync --frozen --quiet

clean:
	rm -rf .venv .tools build dist *.egg-info service/tensorsoak/runtime/*.so

# Debian's Python has no venv module of its own, so pip is the fallback.
.tools/bin/uv:
	{ $(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv; } || \
		{ rm -rf .tools; $(PYTHON) -m pip install --quiet --target .tools uv; }

build/native/fuzz_store: CC := clang
build/native/fuzz_store: SANITIZED += -fsanitize=fuzzer
build/native/%: tests/native/%.c $(C_SOURCES) $(C_HEADERS) $(wildcard tests/native/*.h)
	@mkdir -p $(@D)
	$(CC) $(SANITIZED) $< $(C_SOURCES) $(FAILING_MALLOC) -lm -o $@

include benchmarks/bench.mk

include deploy/deploy.mk

include tests/tfjs/tfjs.mk

include tests/dashboards/preview.mk
