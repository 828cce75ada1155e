# Needs only Python 3.11 or newer and make. The README gives the same steps for Windows.
PYTHON ?= python3
UV := $(or $(shell command -v uv 2>/dev/null),.tools/bin/uv)

.PHONY: install run ui test lint bench

install: | $(UV)
	$(UV) sync --frozen --python $(PYTHON)

run: install
	.venv/bin/sfd run $(ARGS)

ui: install
	.venv/bin/sfd ui $(ARGS)

# Three workers keep two cores busy, since the tests of servers often wait.
test: lint
	OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: install
	UV=$(abspath $(UV)) .venv/bin/python -m benchmarks.accuracy
	UV=$(abspath $(UV)) .venv/bin/python -m benchmarks.speed

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv
