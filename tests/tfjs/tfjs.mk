# Real tfjs-node, and the checks of the JavaScript.
# They need Node with its headers, g++ and micromamba.
.PHONY: tfjs-node lint-tfjs format-tfjs bench-tfjs

TFJS_NODE := $(or $(TENSORSOAK_TEST_TFJS_NODE),.tools/tfjs-node)
TFJS_BINDING := $(TFJS_NODE)/node_modules/@tensorflow/tfjs-node/lib/napi-v8/tfjs_binding.node
TFJS_SOURCES := $(wildcard tfjs/*.js tfjs/*/*.js tests/tfjs/programs/*.js benchmarks/*.js \
	benchmarks/workloads/programs/*.js judge/tensorsoak_judge/sources/process/allocations/node/*.js)
# Those of the live page's modules that carry types.
PAGE_SOURCES := $(addprefix service/tensorsoak/api/static/,notices.js numbers.js)
JS_SOURCES := $(TFJS_SOURCES) $(PAGE_SOURCES)
LINTERS := .tools/js/node_modules

tfjs-node: $(TFJS_BINDING)

lint-tfjs: $(TFJS_BINDING) $(LINTERS)
	$(LINTERS)/.bin/tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --resolveJsonModule \
		--module node16 --target es2022 --lib es2022 --typeRoots $(LINTERS)/@types \
		--baseUrl $(TFJS_NODE)/node_modules $(TFJS_SOURCES)
	$(LINTERS)/.bin/tsc --allowJs --checkJs --strict --noEmit --skipLibCheck \
		--module es2022 --target es2023 --lib es2023 $(PAGE_SOURCES)
	NODE_PATH=$(LINTERS) $(LINTERS)/.bin/eslint -c tests/tfjs/lint/eslint.config.js $(JS_SOURCES)
	$(LINTERS)/.bin/prettier --print-width 100 --check $(JS_SOURCES)

format-tfjs: $(LINTERS)
	$(LINTERS)/.bin/prettier --print-width 100 --log-level warn --write $(JS_SOURCES)

bench-tfjs: setup $(TFJS_BINDING)
	$(BIN)/python -m benchmarks.tfjs $(TFJS_NODE)/node_modules

# uv comes first, because it wants .tools to itself if it has to be fetched.
$(TFJS_BINDING): | $(UV)
	tests/tfjs/build_tfjs_node.sh $(TFJS_NODE)

$(LINTERS): tests/tfjs/lint/package.json | $(UV)
	install -D -m 644 $< $(@D)/package.json
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@
