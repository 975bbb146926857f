# `make demo` and `make test` need only Python 3.11 or later. They install into the folder VENV.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test fuzz check clean

demo: $(VENV)/installed
	$(BIN)/ipusim demo

test: $(VENV)/installed-dev
	$(BIN)/pytest -n auto --dist loadgroup $(PYTEST_FLAGS)

# Fresh seeds each time, which are printed. FUZZ_FLAGS="--seed N" repeats the graphs of a run.
fuzz: $(VENV)/installed-dev
	PYTHONPATH=tests $(BIN)/python -m fuzz --count 2000 $(FUZZ_FLAGS)
	PYTHONPATH=tests $(BIN)/python -m sanitizer.race_fuzz --count 500

check: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $$(find src/ipusim/sdk tests/sdk -name '*.[ch]pp')
	$(BIN)/python .ci/tidy.py

clean:
	rm -rf .venv build dist .hypothesis .*_cache

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $(VENV)/installed $@
