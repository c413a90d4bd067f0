SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
PYTHON ?= $(shell for each in python3 python3.13 python3.12 python3.11; do \
	$$each -c '$(SUPPORTED)' 2>/dev/null && echo $$each && break; done)
BIN := .venv/bin
FOLDERS := cli config exporters sketches systemd tailer

.PHONY: run test lint bench deb grafana-schema clean

## Run the daemon on sample traffic, or on your own logs: make run LOGS=/var/log/apache2/access.log
run: .venv/installed
	$(BIN)/logsketch $(if $(LOGS),run $(foreach log,$(LOGS),'$(log)'),demo) $(ARGS)

## Run the tests, on up to four cores; those that need a real server skip where it is missing.
test: .venv/installed-dev
	@# One process more than there are cores, since many tests wait for servers.
	$(BIN)/pytest --numprocesses $$(($$(nproc) + 1)) --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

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
	@# Drain3 pins old versions of its two dependencies, which the other extras do not allow.
	$(BIN)/pip install --quiet --no-deps drain3 cachetools jsonpickle
	$(BIN)/python -m benchmarks $(ARGS)

## Build dist/logsketch.deb, for machines with this one's Debian or Ubuntu release and processor type.
deb: $(BIN)/python
	packaging/debian/build $(BIN)/pip

## Fetch Grafana's published types, against which the tests then check the dashboards. It needs npm.
grafana-schema:
	npm install --silent --no-package-lock --ignore-scripts --prefix build/grafana @grafana/schema@11.6.0 typescript@5

clean:
	rm -rf .venv .bench build dist *.egg-info

$(BIN)/python:
	$(if $(PYTHON),,$(error Python 3.11 to 3.13 is needed; get it with `sudo dnf install python3.12`, `sudo apt install python3.11-venv` or `uv python install 3.13`))
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[beam,parquet,postgresql,dev]'
	touch $@ .venv/installed
