PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# One more than the cores, since tests often wait for a process or a lease.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
BENCHMARKS ?= versus merging prefix subagents schedule ticks scale pages clients

.PHONY: demo quick test wheel-test lint ecosystems gitlab-description bench replay soak guards cheats real-models sandbox

demo: $(VENV)/.base sandbox
	@$(BIN)/remit demo

quick: lint
	$(BIN)/pytest -q -rfEs -n auto --dist worksteal -m "not integration and not ecosystems and not gitlab_description"

test: $(VENV)/.dev sandbox
	$(BIN)/pytest -q -rfEs -n $(WORKERS) --dist worksteal

wheel-test: sandbox
	.ci/wheel-test

ecosystems: $(VENV)/.dev sandbox
	$(BIN)/pytest -q -rfEs -n $(WORKERS) --dist worksteal -m ecosystems

gitlab-description: $(VENV)/.dev sandbox
	GITLAB_OPENAPI="$(FILE)" $(BIN)/pytest -q -m gitlab_description tests/channels/forges

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev sandbox
	@for name in $(BENCHMARKS); do PYTHONPATH=tests $(BIN)/python bench/$$name.py || exit; done

replay: $(VENV)/.dev sandbox
	@PYTHONPATH=tests $(BIN)/python bench/replay.py $(if $(CLONES),--clones "$(CLONES)") $(PROJECTS)

soak guards: $(VENV)/.dev sandbox
	@PYTHONPATH=tests $(BIN)/python bench/$@.py $(ARGS)

real-models: $(VENV)/.dev sandbox
	@PYTHONPATH=tests $(BIN)/python bench/real_models.py

cheats: $(VENV)/.dev sandbox
	@PYTHONPATH=tests $(BIN)/python bench/cheats.py $(CHEATS)

# As root on Debian or Ubuntu this installs bubblewrap. Elsewhere it prints the command that does.
sandbox: $(VENV)/.base
	@if [ "$$(uname)" = Linux ] && ! command -v bwrap >/dev/null && [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; \
	then apt-get update -qq && apt-get install -qq -y bubblewrap >/dev/null; fi
	@$(BIN)/remit doctor --sandbox-only >/dev/null || $(BIN)/remit doctor --sandbox-only

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Remit needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/.base: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/.base
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV) --editable '.[dev]'
	@touch $@
