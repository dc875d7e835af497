PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CXX_SOURCES := $(wildcard native/*.h native/*/*.h native/*/*.cpp)

.PHONY: demo test lint format bench stubs build clean

demo: $(VENV)/.examples build
	$(BIN)/python examples/train_gpt.py --ragged --steps 1000

test: $(VENV)/.test build
	$(BIN)/python -m pytest -q -n auto --dist worksteal

lint: $(VENV)/.lint build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run -Werror $(CXX_SOURCES)
	$(BIN)/python tools/generate.py --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_SOURCES)

bench: $(VENV)/.bench build
	$(BIN)/python -m benchmarks

stubs: build
	$(BIN)/python tools/generate.py

clean:
	rm -rf build dist $(VENV)

# An editable install. Python changes need no rebuild, unless they add a scalar expression.
build: $(VENV)/.built

$(VENV)/.built: $(VENV)/.base CMakeLists.txt $(shell find native src/rushlight/_operators -type f ! -name '*.pyc')
	$(BIN)/pip install -q --no-build-isolation --no-deps -C build-dir=$(VENV)/build -e .
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --upgrade pip

$(VENV)/.base $(VENV)/.examples $(VENV)/.bench $(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/python tools/requirements.py $* > $@.txt
	$(BIN)/pip install -q -r $@.txt
	touch $@
