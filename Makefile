PYTHON ?= python3
VENV = .venv
BIN = $(VENV)/bin

.PHONY: run test bench coverage figures build check-packages check-oldest check-aarch64

run: build
	$(BIN)/python examples/reproduce_papers.py

test: build $(VENV)/.test $(VENV)/.lint
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN))/python cargo clippy --locked --all-targets --all-features -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	cargo test --locked
	AGREEMENT_SIMD=avx2 cargo test --locked
	AGREEMENT_SIMD=portable cargo test --locked
	$(BIN)/pytest -q

# One peer needs an older pandas than the tests should see, hence a second environment.
bench:
	$(MAKE) VENV=.venv-bench build .venv-bench/.bench
	.venv-bench/bin/python benches/run.py

coverage: build $(VENV)/.coverage
	PYTHONPATH=tests $(BIN)/python benches/intervals.py

figures: build $(VENV)/.test
	$(BIN)/python docs/figures.py

# maturin refuses to choose between a virtual environment and an active conda one.
build: $(VENV)/.ready
	env -u CONDA_PREFIX VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --locked --quiet

# Installs the wheel, the sdist and the last commit, each in a clean environment.
check-packages: $(VENV)/.ready
	.ci/check-packages wheel sdist git

# The Python tests on the oldest dependencies that pyproject.toml allows.
check-oldest:
	$(MAKE) VENV=.venv-oldest build .venv-oldest/.oldest
	.venv-oldest/bin/pytest -q

# The Rust tests on the NEON kernels. See docs/architecture.md for what this needs.
check-aarch64:
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
	cargo test --locked --lib --tests --target aarch64-unknown-linux-gnu

$(VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1" "maturin>=1.9.4,<2"
	touch $@

$(addprefix $(VENV)/.,test lint bench coverage oldest): $(VENV)/.%: $(VENV)/.ready
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
