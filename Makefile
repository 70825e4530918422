PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo up test lint setup redis browser

## Install, start the suite, send a sample to each service, and stop.
demo: .venv/installed-all redis
	$(BIN)/somascope demo

## Install and serve. Pass options as in `make up ARGS="--port 9000"`.
up: .venv/installed-all redis
	exec $(BIN)/somascope up $(ARGS)

## Install, and get every service's models ready. One that cannot be fetched is reported.
setup: .venv/installed-all redis
	-$(BIN)/somascope models pull

## Install, lint, check types and run every test.
test:
	@$(MAKE) --no-print-directory -j2 lint browser
	@$(has-browser) || $(BIN)/playwright install chromium
	$(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'Somascope needs Python 3.11 or newer. Name one: make PYTHON=python3.12'; exit 1; }
	$(PYTHON) -m venv .venv

# Installs a Debian package, but only where that needs no asking: as root.
apt-install = [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && \
	{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
	apt-get install -qq -y --no-install-recommends $(1); } >/dev/null

redis:
	@command -v redis-server >/dev/null || command -v valkey-server >/dev/null || \
		{ $(call apt-install,redis-server); } || echo 'No Redis here: using the bundled Valkey.'

has-browser = { command -v chromium || command -v google-chrome; } >/dev/null

browser: redis
	@$(has-browser) || { $(call apt-install,chromium curl fonts-liberation); } || true
