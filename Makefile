PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test bench install leaderboards

run: install
	$(BIN)/slr-bench train experiment=quickstart

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# The benchmarks on real videos need SLR_BENCH_REAL_DATA; see docs/performance.md.
bench: install
	$(BIN)/python benchmarks/loading.py
	$(BIN)/python benchmarks/sweep.py
	$(BIN)/python benchmarks/manifest.py
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/curation.py
	$(BIN)/python benchmarks/baseline.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/models.py --device cpu --out benchmarks/results/models_cpu.json

leaderboards: install
	for study in experiments/*/; do \
		$(BIN)/slr-bench report $${study}runs --out $${study}report --caveat "$$(cat $${study}caveat.txt 2>/dev/null)" || exit; \
	done

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
