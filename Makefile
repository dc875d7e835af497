PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CXX_SOURCES := $(wildcard native/*.h native/*.cpp native/*/*.h native/*/*.cpp)
BUILD_INPUTS := CMakeLists.txt $(shell find native src/rushlight/_backends src/rushlight/_operators -type f ! -name '*.pyc')
INSTALL := $(BIN)/pip install -q --no-build-isolation --no-deps -C build-dir=$(VENV)/build -e .

.PHONY: demo test test-all lint format bench sweep sanitize stubs wheel build clean
# All targets share one environment and one build folder.
.NOTPARALLEL:

demo: $(VENV)/.examples $(VENV)/.built-best
	$(BIN)/python examples/train_gpt.py --ragged

test: $(VENV)/.test $(VENV)/.libraries build
	$(BIN)/python -m pytest -q -n auto --dist worksteal

# Every sample in every dtype, every placement, ten times the random programs, and other platforms.
test-all: export RUSHLIGHT_ALL_SAMPLES = 1
test-all: test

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
	$(BIN)/python -m benchmarks --chart docs/ratios.svg --rivals docs/rivals.svg

sweep: $(VENV)/.test build
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.sweep

# The kernels' tests under AddressSanitizer and UBSan, with GCC. `-S` keeps the editable install out of sight.
sanitize: $(VENV)/.test $(VENV)/.base
	$(BIN)/pip install -q --no-build-isolation --no-deps --upgrade --target $(VENV)/sanitized \
		-C build-dir=$(VENV)/build-sanitized -C cmake.define.RUSHLIGHT_SANITIZE=ON -C install.strip=false .
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		PYTHONPATH=$(VENV)/sanitized:$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])') \
		$(BIN)/python -S -m pytest -q --capture=sys tests/native tests/operators/test_segments.py tests/compile \
		--ignore tests/native/test_runtime.py -k "not memory_stays"

wheel: $(VENV)/.base $(VENV)/.wheel
	tools/wheel.sh $(VENV)

stubs: $(VENV)/.test build
	$(BIN)/python tools/generate.py
	$(BIN)/python tools/missing.py

clean:
	rm -rf build dist $(VENV)

# An editable install. Python changes need no rebuild, unless they add a scalar expression.
build: $(VENV)/.built

$(VENV)/.built: $(VENV)/.base $(BUILD_INPUTS)
	$(INSTALL) -C cmake.define.RUSHLIGHT_BEST_ONLY=OFF
	touch $@ $(VENV)/.built-best

# The demo needs only this processor's best instruction set. A later full build reuses its objects.
$(VENV)/.built-best: $(VENV)/.base $(BUILD_INPUTS)
	rm -f $(VENV)/.built
	$(INSTALL) -C cmake.define.RUSHLIGHT_BEST_ONLY=ON
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --upgrade pip

$(VENV)/.base $(VENV)/.examples $(VENV)/.bench $(VENV)/.test $(VENV)/.lint $(VENV)/.wheel: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/python tools/requirements.py $* > $@.txt
	$(BIN)/pip install -q -r $@.txt
	touch $@

# An environment on top of the main one. PyTorch and transformers behave otherwise once they find these libraries.
$(VENV)/.libraries: $(VENV)/.test $(VENV)/.base
	$(BIN)/python -m venv --without-pip $(VENV)/libraries
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> "$$($(VENV)/libraries/bin/python -c 'import site; print(site.getsitepackages()[0])')/main.pth"
	$(BIN)/python tools/requirements.py libraries > $@.txt
	$(VENV)/libraries/bin/python -m pip install -q -r $@.txt
	touch $@
