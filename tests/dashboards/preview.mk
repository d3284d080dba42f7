# Draws the dashboards with Grafana's npm packages, for development. It needs Node and Chromium.
.PHONY: grafana-preview pictures

PREVIEW := tests/dashboards/preview
PREVIEW_SOURCES := $(wildcard $(PREVIEW)/*.js $(PREVIEW)/*.jsx)
GRAFANA := .tools/grafana

grafana-preview: build/preview/app.js

pictures: setup grafana-preview
	PYTHONPATH=tests $(BIN)/python tests/dashboards/draw.py $(ARGS)

build/preview/app.js: $(PREVIEW_SOURCES) $(GRAFANA)/installed
	NODE_PATH=$(GRAFANA)/node_modules $(GRAFANA)/node_modules/.bin/esbuild $(PREVIEW)/app.jsx \
		--bundle --minify --jsx=automatic --outdir=$(@D) --log-level=error \
		--loader:.ttf=empty --loader:.woff=empty --loader:.woff2=dataurl --define:global=window

# By content, since a fresh clone makes every file look new. Change the lock file with
# `npm install --package-lock-only --omit-lockfile-registry-resolved`, so that it names no registry.
$(GRAFANA)/installed: $(PREVIEW)/package-lock.json | $(UV)
	cmp -s $< $@ || { install -D -m 644 -t $(@D) $< $(PREVIEW)/package.json && \
		(cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel error) && cp $< $@; }
