# Needs only make and any Python 3. uv finds or downloads the Python of .python-version.
UV := $(or $(shell command -v uv 2>/dev/null),.tools/bin/uv)

.PHONY: install run ui test quick pytest lint kernels bench

install: | $(UV)
	$(UV) sync --frozen
	.venv/bin/python -m compileall -q sfd_core sfd_pipeline  # uv compiles only the dependencies

run: install
	.venv/bin/sfd run $(ARGS)

ui: install
	.venv/bin/sfd ui $(ARGS)

test: lint pytest

# For everyday work: without the tests that need Dagster, MLflow, a browser, ../shared or many
# trainings.
quick: lint
	$(MAKE) --no-print-directory pytest ARGS="-m 'not slow' $(ARGS)"

# Three workers keep two cores busy, since the tests of servers often wait.
pytest: kernels
	OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

# One small training fills numba's cache, or each of the tests' workers would compile the same code.
kernels: install
	.venv/bin/python -c "import sfd_core, tempfile; \
	from sfd_core.data.simulation.final_drive import write_dataset; \
	folder = tempfile.TemporaryDirectory(); \
	sfd_core.train(write_dataset(folder.name + '/set', units=5, compound_units=0, seconds=0.6))"

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: install
	UV=$(abspath $(UV)) .venv/bin/python -m benchmarks.accuracy
	UV=$(abspath $(UV)) .venv/bin/python -m benchmarks.speed

# Outside the project, or pyenv would insist on the Python of .python-version, which may be absent.
.tools/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.tools"
	.tools/bin/python -m pip install --quiet uv
