PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench accuracy check-install

demo: .venv/installed
	@$(BIN)/python -m examples.demo

test: .venv/installed
	$(BIN)/pytest -q

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# insightface brings a second OpenCV build that would overwrite ours, so it comes without it.
bench: .venv/installed
	$(BIN)/pip install -q scipy scikit-image
	$(BIN)/pip install -q --no-deps insightface
	$(BIN)/python -m benchmarks.speed $(ARGS)

accuracy: .venv/installed
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

check-install: .venv/installed
	$(BIN)/python -m tests.check_install

.venv/installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "faceauth needs Python 3.11+")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
