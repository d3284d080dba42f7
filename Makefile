# Needs only Python 3.11+, a C compiler and make. If uv is missing, it is fetched into .tools.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
BIN := .venv/bin

C_SOURCES := $(wildcard native/*.c native/*/*.c)
C_HEADERS := $(wildcard native/*.h native/*/*.h)
C_FORMATTED := $(C_SOURCES) $(C_HEADERS) $(wildcard tests/native/*.[ch] benchmarks/*.cc)
C_TESTS := $(patsubst tests/native/%.c,build/native/%,$(wildcard tests/native/test_*.c))
SANITIZED := -std=c11 -g -O1 -Wall -Wextra -Werror -Inative \
	-fsanitize=address,undefined -fno-sanitize-recover=all
FAILING_MALLOC := tests/native/failing_malloc.c -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

.PHONY: run test test-native lint format setup clean

run: setup
	@exec $(BIN)/tensorsoak serve $(ARGS)

test: setup
	$(BIN)/pytest $(ARGS)

test-native: $(C_TESTS)
	@set -e; for test in $^; do $$test; done

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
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

build/native/%: tests/native/%.c $(C_SOURCES) $(C_HEADERS) $(wildcard tests/native/*.h)
	@mkdir -p $(@D)
	$(CC) $(SANITIZED) $< $(C_SOURCES) $(FAILING_MALLOC) -lm -o $@
