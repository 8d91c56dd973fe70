# PYTHON=... names the interpreter. VERSIONS=newest takes the newest libraries in place of the tested ones.
VERSIONS := tested
BIN := .venv/bin
PYTEST := pytest --numprocesses logical --dist loadgroup
# Or each of the tests' commands would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-newest bench install leaderboards pins
.NOTPARALLEL:

run:
	@sh .ci/install .venv run $(VERSIONS) $(PYTHON)
	$(BIN)/slr-bench train experiment=quickstart

install:
	@sh .ci/install .venv dev $(VERSIONS) $(PYTHON)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/$(PYTEST)

# What a new release of PyAV or torch breaks first, in an environment of its own.
test-newest:
	@sh .ci/install .venv-newest dev newest $(or $(PYTHON),python3.13)
	.venv-newest/bin/$(PYTEST) tests/video tests/models tests/cli

# The benchmarks on real videos need SLR_BENCH_REAL_DATA; see docs/performance.md.
bench: install
	$(BIN)/python benchmarks/loading.py
	$(BIN)/python benchmarks/sweep.py
	$(BIN)/python benchmarks/manifest.py
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/report.py --size asl_citizen --runs 36
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/curation.py
	$(BIN)/python benchmarks/baseline.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/models.py --device cpu --out benchmarks/results/models_cpu.json

# Adds new dependencies to the tested versions. UPGRADE=--upgrade, or '--upgrade-package av', moves the others.
pins: install
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 $(UPGRADE) \
		--quiet --no-annotate --custom-compile-command 'make pins' --output-file .ci/tested.txt

leaderboards: install
	for study in experiments/*/; do \
		$(BIN)/slr-bench report $${study}runs --out $${study}report || exit; \
	done
