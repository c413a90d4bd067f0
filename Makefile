PYTHON ?= python3
BIN := .venv/bin
FOLDERS := cli config exporters sketches systemd tailer

.PHONY: run test lint bench grafana-schema clean

## Run the daemon on sample traffic, or on your own logs: make run LOGS=/var/log/apache2/access.log
run: .venv/installed
	$(BIN)/logsketch $(if $(LOGS),run $(foreach log,$(LOGS),'$(log)'),demo) $(ARGS)

## Run the tests; those that need a real server skip where it is missing.
test: .venv/installed-dev
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# These two cannot follow the mapping of folders to packages, so they read them through links.
	rm -rf build/typing && mkdir -p build/typing/logsketch
	ln -s $(abspath $(FOLDERS) $(wildcard api/*.py)) build/typing/logsketch
	PYTHONPATH=build/typing $(BIN)/lint-imports
	$(BIN)/mypy

## Measure against mtail, DuckDB, Analog and GoAccess: make bench ARGS=--help
bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

## Fetch Grafana's published types, against which the tests then check the dashboards. It needs npm.
grafana-schema:
	npm install --silent --no-package-lock --ignore-scripts --prefix build/grafana @grafana/schema@11.6.0 typescript@5

clean:
	rm -rf .venv .bench build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[beam,parquet,postgresql,dev]'
	touch $@ .venv/installed
