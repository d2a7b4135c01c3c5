PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
QUICKLY = --quiet --disable-pip-version-check --no-compile

.PHONY: demo test lint benchmark

demo: $(VENV)/has-base
	$(BIN)/facet3d demo

test: $(VENV)/has-test
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || \
		echo "Browser tests need Chromium on PATH: apt-get install chromium, or brew install chromium."
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/has-test $(VENV)/has-lint $(VENV)/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: $(VENV)/has-benchmark
	$(BIN)/python benchmarks/run.py $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install $(QUICKLY) --editable .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install $(QUICKLY) --editable ".[$*]"
	touch $@
